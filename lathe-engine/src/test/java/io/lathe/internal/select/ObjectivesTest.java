package io.lathe.internal.select;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lathe.error.BadInputException;
import io.lathe.error.NoPlanException;
import io.lathe.internal.measure.Memory;
import io.lathe.internal.report.ConfirmationRun;
import io.lathe.internal.report.ConfirmationRun.Duel;
import io.lathe.internal.report.Limits;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.Report.Status;
import io.lathe.internal.workload.Goal;
import io.lathe.internal.workload.Mix;
import io.lathe.plan.Device;
import io.lathe.policy.Objective;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.assertj.core.data.Offset;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Objectives, limits, and the evidence that they leave in the report. */
class ObjectivesTest {
  private static final Offset<Double> EXACTLY = within(1e-6);

  private final Bench bench = new Bench();

  private static Goal minimize(Objective objective) {
    return new Goal(objective, null, null, null, null, null);
  }

  /** Makes one call in twenty take this long. */
  private static void stall(Bench.Simulated plan, double usual, double rare) {
    AtomicInteger calls = new AtomicInteger();
    plan.millis = _ -> calls.incrementAndGet() % 20 == 0 ? rare : usual;
  }

  @ParameterizedTest
  @CsvSource({"MEAN,10,spiky", "P99,10,steady", "MEAN,100,steady"})
  void rareSlowCallsCountAsTheObjectiveSays(Objective objective, double rare, String winner) {
    bench.goal = minimize(objective);
    bench.baseline("stock", 4);
    bench.add("steady", 3);
    stall(bench.add("spiky"), 1, rare);
    Report report = bench.run();
    assertThat(report.selected()).isEqualTo(winner);
    assertThat(report.policy().objective()).isEqualTo(Report.label(objective));
  }

  @ParameterizedTest
  @CsvSource({"1000,stock", "100000,ours"})
  void setUpMustPayForItselfOverALifeCycle(long calls, String winner) {
    bench.goal = minimize(Objective.LIFECYCLE);
    bench.workload = Bench.cases(calls, 1);
    bench.baseline("stock", 2);
    Bench.Simulated ours = bench.add("ours", 1);
    ours.setupSeconds = 0.5;
    ours.lazyMillis = 600;
    assertThat(bench.run().selected()).isEqualTo(winner);
  }

  @Test
  void aLifeCycleNeedsItsLength() {
    bench.goal = minimize(Objective.LIFECYCLE);
    bench.baseline("stock", 2);
    assertThatThrownBy(bench::run)
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("expected_calls");
  }

  @ParameterizedTest
  @CsvSource({",1.5,stock", "1.2,1.5,ours", "1.5,1.2,stock"})
  void theCallersBarComesBeforeTheWorkloads(Double own, double inFile, String winner) {
    bench.goal = new Goal(null, own, null, null, null, null);
    bench.workload =
        new Mix(null, null, bench.workload.cases(), new Goal(null, inFile, null, null, null, null));
    bench.baseline("stock", 1.3);
    bench.add("ours", 1);
    assertThat(bench.run().selected()).isEqualTo(winner);
  }

  @Test
  void theEvidenceForEachCandidateAndCase() {
    bench.device = Device.CUDA;
    bench.workload = Bench.cases(10_000L, 80, 20);
    bench.baseline("stock", 2, 20).setupSeconds = 1;
    Bench.Simulated ours = bench.add("ours", 1, 10);
    ours.setupSeconds = 8;
    ours.lazyMillis = 100;
    ours.bytes = 5000L;
    Report report = bench.run();
    Report.Row row = Track.row(report, "ours");

    assertThat(row.latencyMs().p99()).isEqualTo(10);
    assertThat(row.meanBoundsMs().lower()).isCloseTo(2.8, EXACTLY);
    assertThat(row.callsPerSecond()).isCloseTo(1000 / 2.8, EXACTLY);
    assertThat(row.buildSeconds()).isEqualTo(8);
    assertThat(row.firstCallMs()).isEqualTo(110);
    assertThat(row.startupSeconds()).isCloseTo(8.211, EXACTLY);
    assertThat(row.projectedSeconds()).isCloseTo(8.211 + 28, EXACTLY);
    assertThat(row.breakEvenCalls()).as("(8211 - 1022) / 2.8").isEqualTo(2568);
    assertThat(row.speedups().p99().ratio()).isEqualTo(2);
    assertThat(row.speedups().lifecycle().ratio()).isCloseTo(57.022 / 36.211, EXACTLY);
    assertThat(row.memory()).isEqualTo(new Memory(0L, 0L, 7000L, 7000L));
    assertThat(Track.row(report, "stock").breakEvenCalls()).isNull();

    Report.Samples large = row.cases().getLast();
    assertThat(large.samplesMs()).hasSize(row.rounds() * large.callsPerRound()).containsOnly(10.0);
    assertThat(large.firstCallMs()).isEqualTo(110);
    assertThat(large.callsPerSecond()).isCloseTo(100, EXACTLY);
    assertThat(large.projectedSeconds()).isCloseTo(20.11, EXACTLY);
    assertThat(large.breakEvenCalls()).as("(8110 - 1020) / 10").isEqualTo(709);
    assertThat(large.speedups().mean().lowerBound()).isCloseTo(2, EXACTLY);
    assertThat(large.memory()).isEqualTo(new Memory(0L, 0L, 7000L, 1000L));

    assertThat(report.confirmationRun().finalists())
        .extracting(ConfirmationRun.Finalist::name)
        .containsExactly("stock", "ours");
    assertThat(report.confirmationRun().duels())
        .extracting(Duel::challenger, Duel::incumbent, Duel::speedup, Duel::won)
        .containsExactly(tuple("ours", "stock", report.confirmation(), true));
  }

  @Test
  void aFailureIsFiledUnderItsCase() {
    bench.workload = Bench.cases(null, 1, 1);
    bench.baseline("stock", 1);
    bench.add("wrong", 1).answer =
        x -> x.shape().size() == 2 ? Tensor.zeros(x.dataType(), x.shape()) : x.copy();
    bench.add("throws").millis = size -> List.of(1).get(size - 2);
    Report report = bench.run();
    assertThat(Track.row(report, "wrong").cases())
        .extracting(each -> each.failure() != null)
        .containsExactly(true, false);
    assertThat(Track.row(report, "throws").cases())
        .extracting(each -> each.failure() != null)
        .containsExactly(false, true);
  }

  @Test
  void eachLimitRejectsThePlanThatBreaksIt() {
    bench.goal = new Goal(null, null, ofSeconds(5), ofMillis(50), 4000L, ofMillis(8));
    bench.baseline("stock", 6);
    bench.add("modest", 4).setupSeconds = 5;
    bench.add("setup_seconds", 1).setupSeconds = 5.0001;
    bench.add("first_call_ms", 1).lazyMillis = 50;
    bench.add("memory_bytes", 1).bytes = 3001L;
    bench.add("unmeasured", 1).bytes = null;
    stall(bench.add("p99_ms"), 1, 9);
    Report report = bench.run();
    assertThat(report.selected()).isEqualTo("modest");
    assertThat(report.policy().limits()).isEqualTo(new Limits(5.0, 50.0, 4000L, 8.0));
    for (String name : List.of("setup_seconds", "first_call_ms", "memory_bytes", "p99_ms")) {
      Report.Row row = Track.row(report, name);
      assertThat(row.status()).isEqualTo(Status.REJECTED);
      assertThat(row.limitsBroken()).extracting(Limits.Breach::limit).containsExactly(name);
      assertThat(row.speedup()).isGreaterThan(2);
    }
    assertThat(Track.row(report, "setup_seconds").reason())
        .isEqualTo("its set-up, 5.001 s, is over the limit of 5 s");
    assertThat(Track.row(report, "first_call_ms").cases().getFirst().limitsBroken()).hasSize(1);
    assertThat(Track.row(report, "unmeasured").reason()).contains("cannot be measured");
  }

  @Test
  void aSlowerPlanWinsIfTheBaselineBreaksALimit() {
    bench.goal = new Goal(null, null, ofSeconds(1), null, null, null);
    bench.baseline("stock", 1).setupSeconds = 2;
    bench.add("ours", 2);
    Report report = bench.run();
    assertThat(report.selected()).isEqualTo("ours");
    assertThat(report.reason()).contains("the baseline, stock, breaks a limit");
    assertThat(Track.row(report, "ours").speedup()).isCloseTo(0.5, EXACTLY);
  }

  @Test
  void theCpuIsTriedWhenEveryGpuPlanBreaksALimit() {
    bench.device = null;
    bench.goal = new Goal(null, null, ofSeconds(1), null, null, null);
    Bench.Simulated gpu = bench.baseline("gpu", 1);
    gpu.where = Device.CUDA;
    gpu.setupSeconds = 2;
    bench.baseline("cpu", 5).where = Device.CPU;
    Report report = bench.run();
    assertThat(report.selected()).isEqualTo("cpu");
    assertThat(String.join("\n", report.notes())).contains("using the CPU", "gpu: its set-up, 2 s");
    assertThat(Track.row(report, "gpu").speedup()).as("it shared no round with cpu").isNull();
    assertThat(gpu.closed).isTrue();
  }

  @Test
  void withNoPlanTheReportComesWithTheRefusal() throws IOException {
    bench.goal = new Goal(null, null, null, null, null, ofMillis(1));
    List<Bench.Simulated> plans = List.of(bench.baseline("stock", 3), bench.add("ours", 2));
    NoPlanException refusal = bench.refusal();
    assertThat(refusal)
        .hasMessageContainingAll(
            "stock: its P99, 3 ms, is over the limit of 1 ms", "ours: its P99");
    JsonNode report = new ObjectMapper().readTree(refusal.reportJson().orElseThrow());
    assertThat(report.get("selected").isNull()).isTrue();
    assertThat(report.at("/candidates/1/latency_ms/p99").asDouble()).isEqualTo(2);
    assertThat(plans).allMatch(plan -> plan.closed);
  }

  @Test
  void aTailOfFewCallsIsWarnedOf() {
    bench.goal = minimize(Objective.P99);
    bench.baseline("stock", 1000);
    assertThat(bench.run().warnings()).anyMatch(each -> each.contains("P99 rests on only"));
  }

  @Test
  void aTinyModelIsDecidedInAFewSimulatedSeconds() {
    bench.baseline("stock", 0.02);
    bench.add("ours", 0.01);
    Report report = bench.run();
    assertThat(report.selected()).isEqualTo("ours");
    assertThat(report.totalSeconds()).isLessThan(4.5);
  }

  @Test
  void clearLosersStopEarlyAndTheRestTakeTurnsInShuffledOrder() {
    bench.device = Device.CUDA;
    bench.baseline("fp32", 100);
    bench.baseline("fp16", 2);
    bench.add("tuned", 1);
    bench.add("close", 1.01);
    bench.add("slow", 1.5);
    Report report = bench.run();
    assertThat(report.candidates())
        .filteredOn(Report.Row::stoppedEarly)
        .allMatch(row -> row.rounds() == 4 && row.status() == Status.VALID)
        .extracting(Report.Row::name)
        .containsExactly("fp32", "slow");
    assertThat(report.totalSeconds()).isLessThan(9);

    int warmUp = 2 * 5;
    List<String> late = bench.turns.subList(warmUp + 4 * 5, warmUp + 4 * 5 + 60 * 3);
    List<List<String>> rounds =
        IntStream.range(0, 60).mapToObj(i -> late.subList(3 * i, 3 * i + 3)).toList();
    assertThat(rounds).allMatch(round -> Collections.frequency(round, "close") == 1);
    assertThat(rounds.stream().distinct()).hasSize(6);
  }
}
