package io.lathe.sweep;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.lathe.Workload;
import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import io.lathe.internal.machine.GpuSensor;
import io.lathe.internal.select.ProgressLog;
import io.lathe.internal.sweep.Frame;
import io.lathe.internal.sweep.Load;
import io.lathe.internal.sweep.Point;
import io.lathe.internal.sweep.SweepTarget;
import io.lathe.internal.sweep.Watch;
import io.lathe.plan.Progress;
import io.lathe.sweep.SweepResult.Row;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SweepTest {
  private static SweepResult simulate(
      Simulated plan, GpuSensor sensor, Load.Length length, Double limit, long... batches) {
    SweepTarget target = SweepTarget.of(plan);
    return new SweepRun(
            target,
            sensor,
            new Load.Length(3, Duration.ZERO),
            length,
            new ProgressLog(Progress.NONE),
            plan.nanos::get)
        .sweep(Sweep.create().batches(batches).grid().points(target, _ -> {}), List.of(1), limit);
  }

  private static Load.Length calls(int count) {
    return new Load.Length(count, Duration.ZERO);
  }

  private static Sweep brief() {
    return Sweep.create().warmup(0).iterations(1);
  }

  @Test
  void theFiguresAreThoseOfTheTimedCallsAlone() {
    // A first call, three to warm up, and then 1 to 100 ms in a scrambled order.
    Iterator<Integer> times =
        IntStream.concat(
                IntStream.of(900, 500, 500, 500),
                IntStream.range(0, 100).map(i -> i * 37 % 100 + 1))
            .iterator();
    Row row =
        simulate(new Simulated(_ -> times.next()), null, calls(100), null, 4).rows().getFirst();
    assertThat(row.firstCallMs()).isEqualTo(900);
    assertThat(row.latencyMs())
        .usingRecursiveComparison()
        .ignoringFields("deviation")
        .isEqualTo(new SweepResult.Latency(50.5, null, 1, 50, 90, 95, 99, 100));
    assertThat(row.latencyMs().deviation()).isCloseTo(Math.sqrt(100 * 101 / 12.0), within(1e-9));
    assertThat(row.callsPerSecond()).isCloseTo(100 / 5.05, within(1e-9));
    assertThat(row.itemsPerSecond()).isCloseTo(400 / 5.05, within(1e-9));
    assertThat(row.gpu()).isNull();
  }

  @Test
  void aRowLastsItsTimeAndHasItsFewestCalls() {
    Load.Length length = new Load.Length(10, Duration.ofSeconds(1));
    assertThat(simulate(new Simulated(x -> x.shape().dim(0)), null, length, null, 4, 500).rows())
        .extracting(Row::calls)
        .containsExactly(250, 10);
  }

  @Test
  void theBestBatchHasTheHighestThroughputWithinTheLimit() {
    Map<Long, Double> millis = Map.of(1L, 2.0, 4L, 3.0, 8L, 9.0, 32L, 12.0);
    Simulated plan = new Simulated(x -> millis.get(x.shape().dim(0)));
    assertThat(simulate(plan, null, calls(5), null, 1, 4, 8, 32).best())
        .extracting(Row::batch)
        .containsExactly(32L);
    SweepResult limited = simulate(plan, null, calls(5), 10.0, 1, 4, 8, 32);
    assertThat(limited.best()).extracting(Row::batch).containsExactly(4L);
    assertThat(limited.toString()).contains("within 10 ms: batch 4, at 1,333 items/s");
    SweepResult none = simulate(plan, null, calls(5), 1.0, 1, 4);
    assertThat(none.best()).isEmpty();
    assertThat(none.toString()).contains("none, as the lowest p99 is 2.000 ms");
  }

  @Test
  void energyIsTheCountersGrowthOverTheTimedCalls() {
    Simulated plan = new Simulated(_ -> 20);
    GpuSensor sensor = () -> new GpuSensor.Reading(0.5, 1.0, 7e6 + 300e-9 * plan.nanos.get(), 64L);
    SweepResult result = simulate(plan, sensor, calls(100), null, 2);
    SweepResult.Gpu gpu = result.rows().getFirst().gpu();
    assertThat(gpu.watts()).isCloseTo(300, within(3.0));
    assertThat(gpu.joulesPerCall()).isCloseTo(6, within(0.06));
    assertThat(gpu.utilisation()).isEqualTo(0.5);
    assertThat(result.toString()).contains("mJ/item", "50.0%");
  }

  @Test
  void readingsThatLookBackBeyondTheRowAreLeftOut() {
    Simulated plan = new Simulated(_ -> 20);
    GpuSensor lagging =
        () -> new GpuSensor.Reading(null, plan.nanos.get() < 1e9 ? 60.0 : 200.0, null, null);
    assertThat(simulate(plan, lagging, calls(100), null, 1).rows().getFirst().gpu())
        .isEqualTo(new SweepResult.Gpu(null, 200.0, 4.0, null));
    SweepResult brief = simulate(plan, lagging, calls(40), null, 1);
    assertThat(brief.rows().getFirst().gpu().watts()).isNull();
    assertThat(brief.notes()).anyMatch(note -> note.contains("over a second"));
  }

  @Test
  void callersOverlapAndEachMakesItsCalls() {
    CountDownLatch together = new CountDownLatch(1 + 3);
    Thread own = Thread.currentThread();
    Simulated plan =
        new Simulated(
            _ -> {
              together.countDown();
              try {
                assertThat(
                        Thread.currentThread().equals(own) || together.await(30, TimeUnit.SECONDS))
                    .isTrue();
              } catch (InterruptedException e) {
                throw new AssertionError(e);
              }
              return 1;
            });
    SweepResult result = Sweep.create().callers(3).warmup(2).iterations(5).run(plan);
    assertThat(result.rows().getFirst().calls()).isEqualTo(15);
    assertThat(plan.calls).hasValue(1 + 6 + 15);
    assertThat(plan.closed).isFalse();
  }

  @Test
  void realInputsAreRepeatedRowByRow() {
    List<float[]> seen = new ArrayList<>();
    Simulated plan = new Simulated(x -> seen.add(x.toFloats()) ? 1 : 0);
    Workload real = Workload.of(Map.of("x", Tensor.of(Shape.of(2, 2), 1, 2, 3, 4)));
    brief().workload(real).batches(1, 3).run(plan);
    assertThat(seen.getFirst()).containsExactly(1, 2);
    assertThat(seen.getLast()).containsExactly(1, 2, 3, 4, 1, 2);
    assertThatThrownBy(() -> brief().workload(real).axis("width", 4).run(plan))
        .hasMessageContaining("cannot be stretched");
  }

  @Test
  void axesAndBatchesAreCrossed() {
    assertThat(brief().axis("width", 7, 5).batches(2, 3).run(new Simulated(_ -> 1)).rows())
        .extracting(row -> row.name() + row.shapes().get("x"))
        .containsExactly("width=5[2,5]", "width=5[3,5]", "width=7[2,7]", "width=7[3,7]");
  }

  @Test
  void aWatchedMixFollowsTheWeightsOfCasesThatHaveMet() {
    Workload cases =
        Workload.builder()
            .addShapes("unused", 0, Map.of("x", Shape.of(1, 2)))
            .addShapes("narrow", 3, Map.of("x", Shape.of(8, 2)))
            .addShapes("wide", 1, Map.of("x", Shape.of(8, 5)))
            .build();
    // A frame reads one shape after another, so its shares are exact only while no call ends.
    Semaphore turns = new Semaphore(4000);
    SweepTarget target =
        SweepTarget.of(
            new Simulated(
                _ -> {
                  turns.acquireUninterruptibly();
                  return 1;
                }));
    List<Point> points = brief().workload(cases).batches(4).grid().points(target, _ -> {});
    turns.release(points.size());
    List<Frame> frames = new ArrayList<>();
    new Watch(target, null, points)
        .run(
            1,
            Duration.ofMillis(10),
            frame -> {
              frames.add(frame);
              if (frame.calls() >= 4000) {
                turns.release(Integer.MAX_VALUE);
              }
              return frame.calls() < 4000;
            });
    Frame last = frames.getLast();
    assertThat(last.traffic())
        .filteredOn(line -> line.shapes().equals("x[4,2]"))
        .extracting(line -> (double) line.calls() / last.calls())
        .singleElement()
        .satisfies(share -> assertThat(share).isCloseTo(0.75, within(0.03)));
  }

  @Test
  void aBatchThatFailsCostsOnlyItsRow() {
    Simulated plan =
        new Simulated(
            x -> {
              if (x.shape().dim(0) > 4) {
                throw new LatheException("out of memory");
              }
              return 1;
            });
    SweepResult result = brief().batches(1, 8).run(plan);
    assertThat(result.rows()).extracting(Row::batch).containsExactly(1L);
    assertThat(result.failures())
        .containsExactly(new SweepResult.Failure("default", 8L, 1, "out of memory"));
    assertThatThrownBy(() -> brief().batches(8).run(plan)).hasMessage("out of memory");
  }

  @Test
  void namesStayTextInThePlot(@TempDir Path temp) throws IOException {
    Workload cases =
        Workload.builder()
            .addShapes("<script>\033[2J", 1, Map.of("x", Shape.of(1, 2)))
            .addShapes("b", 1, Map.of("x", Shape.of(1, 3)))
            .build();
    SweepResult result = brief().workload(cases).batches(1, 2).run(new Simulated(_ -> 1));
    result.writePlot(temp.resolve("plot.html"));
    assertThat(Files.readString(temp.resolve("plot.html")))
        .contains("&lt;script&gt;", "Throughput by batch size")
        .doesNotContain("<script", "NaN");
    assertThat(result.toString()).doesNotContain("\033");
    assertThatThrownBy(() -> result.writePlot(temp.resolve("plot.gif")))
        .isInstanceOf(BadInputException.class);
  }

  @Test
  void aPlotDoesNotReplaceABundlesReport(@TempDir Path temp) throws IOException {
    Files.writeString(temp.resolve("report.json"), "{}");
    Path page = Files.writeString(temp.resolve("report.html"), "kept");
    SweepResult result = brief().run(new Simulated(_ -> 1));
    assertThatThrownBy(() -> result.writePlot(page)).hasMessageContaining("place of a report");
    assertThat(page).hasContent("kept");
  }

  @Test
  @Tag("fonts")
  void theFigureGrowsWithItsRows(@TempDir Path temp) throws IOException {
    Path one = temp.resolve("one.png");
    Path three = temp.resolve("three.PNG");
    brief().run(new Simulated(_ -> 1)).writePlot(one);
    brief().batches(1, 2, 4).run(new Simulated(_ -> 1)).writePlot(three);
    assertThat(ImageIO.read(three.toFile()).getHeight())
        .isGreaterThan(ImageIO.read(one.toFile()).getHeight());
  }
}
