package io.lathe.internal.report.compare;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lathe.error.BadInputException;
import io.lathe.internal.measure.Timings;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.Scenario;
import io.lathe.internal.report.compare.ReportComparison.Finding;
import io.lathe.internal.report.compare.ReportComparison.Outcome;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GateTest {
  private static final RegressionGate GATE = new RegressionGate(Metric.MEAN, 0.05, false);
  private static final int TRIALS = 500;

  /** Calls with 5% noise, of which each inherits 90% from the last, and 1% of which stall. */
  private static List<Timings.Series> run(Random random, double millis) {
    List<Double> samples = new ArrayList<>();
    double noise = random.nextGaussian();
    for (int i = 0; i < 300; i++) {
      noise = 0.9 * noise + Math.sqrt(1 - 0.81) * random.nextGaussian();
      samples.add(millis * Math.exp(0.05 * noise) * (random.nextInt(100) == 0 ? 1.5 : 1));
    }
    return List.of(new Timings.Series("only", 1, samples));
  }

  /** A true change of just the threshold is the hardest thing not to raise an alarm about. */
  @ParameterizedTest
  @CsvSource({
    "MEAN, 1.05, 0, 0.025", "P50, 1.05, 0, 0.025", "P99, 1.05, 0, 0.025",
    "MEAN, 1.15, 0.9, 1", "P50, 1.15, 0.9, 1", "P99, 2, 0.9, 1"
  })
  void onCorrelatedCallsFalseAlarmsAreRareAndRegressionsAreFound(
      Metric metric, double truth, double least, double most) {
    Random random = new Random(0);
    int alarms = 0;
    for (int i = 0; i < TRIALS; i++) {
      Estimate before = Estimate.of(run(random, 1), metric, 0.025);
      alarms += Estimate.of(run(random, truth), metric, 0.025).over(before).lower() > 1.05 ? 1 : 0;
    }
    assertThat((double) alarms / TRIALS).isBetween(least, most);
  }

  @ParameterizedTest
  @CsvSource({"0.05, 2.132", "0.025, 2.776", "0.001, 7.173"})
  void studentsQuantilesAreThoseOfTheTables(double risk, double quantile) {
    assertThat(Estimate.student(risk)).isCloseTo(quantile, within(5e-4));
  }

  @ParameterizedTest
  @CsvSource({"1.5, SLOWER", "1.05, UNCLEAR", "1, NO_WORSE", "0.5, FASTER"})
  void theBoundsDecide(double factor, Outcome outcome) {
    ReportComparison comparison =
        GATE.compare(
            before(),
            after(
                tree -> {
                  scale(tree, 0, factor);
                  scale(tree, 1, factor);
                }));
    Finding whole = comparison.findings().getFirst();
    assertThat(whole.ratio().value()).isCloseTo(factor, within(1e-9));
    assertThat(whole.beforeMs())
        .isCloseTo(before().candidates().get(1).latencyMs().mean(), within(1e-9));
    assertThat(whole.outcome()).isEqualTo(outcome);
    assertThat(comparison.regression()).isEqualTo(outcome == Outcome.SLOWER);
    assertThat(comparison.reason().contains("cannot rule out"))
        .isEqualTo(outcome == Outcome.UNCLEAR);
  }

  @Test
  void aRareCaseCanRegressByItselfAndTheThresholdCanExcuseIt() {
    Report after =
        after(
            tree -> {
              tree.withObject("/workload/1").put("weight", 0.1);
              scale(tree, 1, 1.4);
            });
    ReportComparison comparison = GATE.compare(before(), after);
    assertThat(comparison.findings())
        .extracting(Finding::outcome)
        .containsExactly(Outcome.NO_WORSE, Outcome.NO_WORSE, Outcome.SLOWER);
    assertThat(comparison.toText())
        .contains("the share of case large was 20.0%, and is 0.1%", "more than 5% in case large.");
    assertThat(new RegressionGate(Metric.MEAN, 0.5, false).compare(before(), after).regression())
        .isFalse();
  }

  @Test
  void otherHardwareOrOtherCallsNeedForce() {
    Report elsewhere = after(tree -> tree.withObject("environment").put("gpu", "H100"));
    Report reshaped = after(tree -> tree.withObject("/workload/0/inputs").put("x", "float32[9]"));
    assertThatThrownBy(() -> GATE.compare(before(), elsewhere))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("gpu was absent, and is H100", "--force");
    assertThatThrownBy(() -> GATE.compare(before(), reshaped))
        .hasMessageContaining("case small was x float32[16], and is x float32[9]");
    RegressionGate forced = new RegressionGate(Metric.MEAN, 0.05, true);
    assertThat(forced.compare(before(), elsewhere).differences())
        .contains("gpu was absent, and is H100");
    assertThatThrownBy(() -> forced.compare(Scenario.STORED.report(), before()))
        .hasMessageContaining("no case with traffic in common");
  }

  @Test
  void aNewModelOrDriverIsWhatAComparisonIsFor() {
    Report was =
        after(
            tree ->
                tree.withObject("environment").put("gpu", "H100 (sm_90, driver for CUDA 12.8)"));
    Report is =
        after(
            tree ->
                tree.put("model", "v2.onnx")
                    .withObject("environment")
                    .put("gpu", "H100 (sm_90, driver for CUDA 13.0)"));
    ReportComparison comparison = GATE.compare(was, is);
    assertThat(comparison.differences()).hasSize(2).contains("the model was main, and is v2.onnx");
    assertThat(comparison.warnings())
        .anyMatch(warning -> warning.contains("later run: it was a cache hit"));
  }

  @Test
  void losingEveryPlanIsARegressionAndNothingToCompareWithIsNoPass() {
    assertThat(GATE.compare(before(), Scenario.NO_WINNER.report()).regression()).isTrue();
    assertThatThrownBy(() -> GATE.compare(Scenario.NO_WINNER.report(), before()))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("selected no plan");
    Report old = Scenario.STORED.report();
    assertThatThrownBy(() -> new RegressionGate(Metric.P99, 0.05, false).compare(old, old))
        .hasMessageContaining("needs 200 calls");
  }

  private static Report before() {
    return Scenario.CACHE_HIT.report();
  }

  private static Report after(Consumer<ObjectNode> edit) {
    return Scenario.parse(Scenario.CACHE_HIT.edited(edit), Report.class);
  }

  private static void scale(ObjectNode tree, int caseIndex, double factor) {
    ArrayNode samples = tree.withArray("/candidates/1/cases/" + caseIndex + "/samples_ms");
    for (int i = 0; i < samples.size(); i++) {
      samples.set(i, samples.get(i).asDouble() * factor);
    }
  }
}
