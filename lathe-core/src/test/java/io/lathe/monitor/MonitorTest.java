package io.lathe.monitor;

import static io.lathe.monitor.Snapshot.Drift.Kind.LATENCY;
import static io.lathe.monitor.Snapshot.Drift.Kind.MIX;
import static io.lathe.monitor.Snapshot.Drift.Kind.SHAPES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.lathe.error.BadInputException;
import io.lathe.internal.monitor.TunedFor;
import io.lathe.internal.routing.CallRange;
import io.lathe.monitor.Snapshot.Drift;
import io.lathe.monitor.Snapshot.Traffic;
import io.lathe.plan.DevicePlan;
import io.lathe.plan.Progress;
import io.lathe.tensor.DataType;
import io.lathe.tensor.DeviceTensor;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

class MonitorTest {
  private final Service service = new Service();
  private final List<String> notices = new ArrayList<>();
  private final Monitor monitor = service.builder().progress(hearing(notices::add)).build();

  private static Progress hearing(Consumer<String> listener) {
    return new Progress() {
      @Override
      public void notice(String message) {
        listener.accept(message);
      }
    };
  }

  @Test
  void percentilesAreAtMostOneBucketTooHigh() {
    SplittableRandom random = new SplittableRandom(1);
    long[] nanos =
        random.doubles(2000, 4, 27).mapToLong(e -> (long) Math.exp(e)).sorted().toArray();
    Histogram histogram = new Histogram();
    for (long each : nanos) {
      histogram.add(each);
    }
    Latencies times = histogram.read();
    for (int percent = 1; percent <= 100; percent++) {
      double exact = nanos[20 * percent - 1] / 1e6;
      assertThat(times.percentileMs(percent)).isBetween(exact, exact * (1 + 1.0 / 32));
    }
    histogram.add(Long.MAX_VALUE / 2);
    histogram.add(0);
    assertThat(histogram.read().since(times).calls()).isEqualTo(2);
  }

  @Test
  void callsAreCountedByTheirShapes() {
    service.call(monitor, 3, 1, 2);
    service.call(monitor, 1, 5, 10);
    assertThatThrownBy(() -> monitor.plan().run(Map.of())).hasMessage("x is missing");
    monitor.plan().close();
    Snapshot now = monitor.snapshot();
    assertThat(now.traffic())
        .extracting(each -> each.plannedAs() + " " + each.shapes() + " " + each.calls())
        .containsExactly("b1 x[1] 3", "b8 x[8] 0", "null x[5] 1");
    assertThat(now.unplannedCalls()).isEqualTo(1);
    assertThat(now.failures()).isEqualTo(1);
    assertThat(now.latencies().meanMs()).isCloseTo(4, within(1e-9));
    assertThat(now.deviceBytes()).isNull();
    assertThat(service.closed).isTrue();
  }

  @Test
  void everyShapeOfARangeIsPlanned() {
    CallRange range = CallRange.parse(Map.of("x", "1..200"));
    List<TunedFor.TunedCase> cases =
        List.of(
            new TunedFor.TunedCase("any", Map.of("x", Shape.of(100)), 0.99, 1.0, range),
            new TunedFor.TunedCase("b8", Map.of("x", Shape.of(8)), 0.01, 1.0));
    Monitor ranged = service.builder().tunedFor(new TunedFor(cases, false)).build();
    for (int size = 1; size <= 201; size++) {
      service.call(ranged, 1, size, 1);
    }
    Snapshot now = service.aMinuteLater(ranged);
    assertThat(now.traffic())
        .map(each -> each.shapes() + " " + each.plannedAs() + " " + each.calls())
        .containsExactly("x[1..200] any 199", "x[8] b8 1", "x[201] null 1");
    assertThat(now.windows()).isOne();
    assertThat(now.drifts()).isEmpty();
  }

  @Test
  void inputsThatSwapTheirShapesAreOtherTraffic() {
    Tensor one = Tensor.zeros(DataType.FLOAT32, Shape.of(1));
    Tensor two = Tensor.zeros(DataType.FLOAT32, Shape.of(2));
    monitor.plan().run(Map.of("x", one, "y", two)).close();
    monitor.plan().run(Map.of("x", two, "y", one)).close();
    assertThat(monitor.snapshot().traffic())
        .extracting(Traffic::calls)
        .containsExactly(0L, 0L, 1L, 1L);
  }

  @Test
  void noCallIsLostAmongThreadsAndEndlessShapes() {
    try (ExecutorService threads = Executors.newFixedThreadPool(4)) {
      for (int thread = 0; thread < 4; thread++) {
        threads.execute(
            () -> {
              for (int batch = 1; batch <= 200; batch++) {
                service.call(monitor, 25, batch, 50);
              }
            });
      }
    }
    Snapshot now = monitor.snapshot();
    assertThat(now.calls()).isEqualTo(20_000).isEqualTo(now.latencies().calls());
    assertThat(now.unplannedCalls()).isEqualTo(19_800);
    assertThat(now.traffic()).hasSize(2 + SeriesTable.MAX_UNPLANNED + 1);
    assertThat(now.traffic()).extracting(Traffic::shapes).doesNotHaveDuplicates().endsWith("other");
  }

  @Test
  void theTunedTrafficRaisesNoFlag() {
    SplittableRandom random = new SplittableRandom(2);
    for (int window = 1; window <= 100; window++) {
      for (int call = 0; call < Windows.FEWEST_CALLS; call++) {
        boolean large = random.nextDouble() < 0.2;
        double noise = random.nextDouble() < 0.05 ? 30 : Math.exp(0.2 * random.nextGaussian());
        service.call(monitor, 1, large ? 8 : 1, (large ? 4 : 1) * noise);
      }
      assertThat(service.aMinuteLater(monitor).windows()).isEqualTo(window);
    }
    assertThat(notices).isEmpty();
  }

  @Test
  void eachDriftIsFlaggedAloneAndClearsWithTheNextWindow() {
    service.call(monitor, 64, 1, 1);
    service.call(monitor, 16, 8, 4);
    service.call(monitor, 20, 3, 90);
    assertThat(only(SHAPES).value()).isCloseTo(0.2, within(1e-9));

    service.call(monitor, 30, 1, 1);
    service.call(monitor, 70, 8, 4);
    assertThat(only(MIX).message()).contains("'b8' has 70%", "tuned for 20%");

    for (int window = 0; window < 2; window++) {
      service.call(monitor, 80, 1, 1);
      service.call(monitor, 20, 8, 12);
      assertThat(only(LATENCY).value()).isBetween(3.0, 3.1);
    }

    service.call(monitor, 80, 1, 1);
    service.call(monitor, 20, 8, 4);
    assertThat(service.aMinuteLater(monitor).drifts()).isEmpty();
    assertThat(notices).as("one for each beginning").hasSize(3);
  }

  private Drift only(Drift.Kind kind) {
    List<Drift> drifts = service.aMinuteLater(monitor).drifts();
    assertThat(drifts).extracting(Drift::kind).containsExactly(kind);
    return drifts.getFirst();
  }

  @Test
  void aWindowWaitsForEnoughCallsAndNeedsNobodyToAsk() {
    service.call(monitor, 99, 3, 1);
    assertThat(service.aMinuteLater(monitor).windows()).isZero();
    service.call(monitor, 1, 3, 1);
    assertThat(notices).singleElement().asString().contains("100%", "x[3]");
  }

  @Test
  void limitsCanBeMoved() {
    Monitor lax = service.builder().limit(LATENCY, 4).limit(MIX, Double.POSITIVE_INFINITY).build();
    service.call(lax, 100, 8, 12);
    assertThat(service.aMinuteLater(lax).drifts()).isEmpty();
    assertThatThrownBy(() -> service.builder().limit(SHAPES, Double.NaN))
        .isInstanceOf(BadInputException.class);
  }

  @Test
  void aListenerThatThrowsFailsNoCall() {
    Monitor noisy = service.builder().progress(hearing(Integer::parseInt)).build();
    noisy.listen((name, _) -> Integer.parseInt(name));
    service.call(noisy, 200, 3, 1000);
    assertThat(noisy.snapshot().failures()).isZero();
    assertThat(noisy.snapshot().drifts()).isNotEmpty();
  }

  @Test
  void withoutABundleNothingIsJudged() {
    Monitor blind = service.builder().tunedFor(TunedFor.UNKNOWN).build();
    service.call(blind, 200, 3, 1);
    Snapshot now = service.aMinuteLater(blind);
    assertThat(now.calls()).isEqualTo(200);
    assertThat(now.unplannedCalls()).isNull();
    assertThat(now.windows()).isZero();
  }

  @Test
  void aQueuedCallIsCountedButNotTimed() {
    Monitor onDevice = new OnDevice().builder().build();
    DeviceTensor x = new DeviceTensor(DataType.FLOAT32, Shape.of(8), 256);
    ((DevicePlan) onDevice.plan()).enqueue(Map.of("x", x), Map.of(), 0);
    Snapshot now = onDevice.snapshot();
    assertThat(now.traffic().getLast().calls()).isEqualTo(1);
    assertThat(now.latencies().calls()).isZero();
    assertThat(now.deviceBytes()).isEqualTo(4096);
    assertThat(monitor.plan()).isNotInstanceOf(DevicePlan.class);
  }

  private static final class OnDevice extends Service implements DevicePlan {
    @Override
    public SequencedMap<String, TensorType> outputTypes(Map<String, TensorType> inputs) {
      return new LinkedHashMap<>();
    }

    @Override
    public void enqueue(Map<String, DeviceTensor> in, Map<String, DeviceTensor> out, long stream) {}

    @Override
    public long deviceBytes() {
      return 4096;
    }
  }
}
