package io.lathe.internal.report.page;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.lathe.internal.measure.Timings;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.Scenario;
import io.lathe.internal.report.chart.Axis;
import io.lathe.internal.report.chart.LineChart;
import io.lathe.internal.report.chart.RowChart;
import io.lathe.internal.report.chart.Tone;
import java.util.Random;
import java.util.stream.DoubleStream;
import org.junit.jupiter.api.Test;

class ChartsTest {
  @Test
  void aCurveCrossesTheBaselineWhereTheReportSays() {
    Report report = Scenario.CACHE_HIT.report();
    LineChart chart = new Charts(report).breakEven().orElseThrow();
    Report.Row ours = report.candidates().get(1);
    LineChart.Curve curve = chart.curves().get(1);
    assertThat(curve.dots()).containsExactly(ours.breakEvenCalls().doubleValue());
    assertThat(curve.function().applyAsDouble(curve.dots().getFirst())).isCloseTo(1, within(1e-3));
    assertThat(curve.function().applyAsDouble(chart.guides().getFirst()))
        .isCloseTo(
            ours.projectedSeconds() / report.candidates().getFirst().projectedSeconds(),
            within(1e-9));
  }

  @Test
  void aDistributionIsWeightedAsTheReportsPercentilesAre() {
    Report report = Scenario.CACHE_HIT.withMoreCalls();
    Timings.Latency latency = report.candidates().getFirst().latencyMs();
    assertThat(new Charts(report).latency().rows().getFirst().marks())
        .contains(new RowChart.Pin(latency.p50(), false), new RowChart.Pin(latency.p99(), true));
  }

  @Test
  void parityShowsEachPlansOwnLimitAndItsFailure() {
    RowChart chart = new Charts(Scenario.TEN_CANDIDATES.report()).parity();
    assertThat(row(chart, "half-precision").marks()).contains(new RowChart.Pin(1e-2, true));
    assertThat(row(chart, "wrong").marks()).contains(new RowChart.Pin(1e-4, true));
    assertThat(row(chart, "wrong").value()).isEqualTo("3.0e-02, failed");
    assertThat(row(chart, "exhaustive").value()).endsWith("passed");
  }

  @Test
  void passesShowWhatAppliedAndWhatDeclined() {
    RowChart chart = new Charts(Scenario.TEN_CANDIDATES.report()).passes();
    assertThat(row(chart, "remove-identity").marks()).contains(new RowChart.Bar(0, 1, Tone.GOOD));
    assertThat(row(chart, "fold-batch-norm").marks())
        .contains(new RowChart.Bar(0, 1, Tone.CAUTION));
  }

  @Test
  void everyAxisHasAFewDistinctLabelsThatMeanTheirValues() {
    Random random = new Random(0);
    for (int i = 0; i < 2000; i++) {
      double low = Math.pow(10, random.nextDouble(-9, 4));
      double high = low * Math.pow(10, Math.pow(random.nextDouble(), 3) * 14);
      Axis axis =
          i % 2 == 0
              ? Axis.log("", "", DoubleStream.of(low, high))
              : Axis.linear("", "", DoubleStream.of(high));
      assertThat(axis.ticks()).as("%s", axis).hasSizeBetween(2, 6);
      for (Axis.Tick tick : axis.ticks()) {
        double read =
            Double.parseDouble(
                tick.label().replace("k", "e3").replace("M", "e6").replace("G", "e9"));
        assertThat(axis.position(read))
            .as("%s", axis)
            .isCloseTo(axis.position(tick.value()), within(1e-6));
      }
    }
  }

  @Test
  void zeroAndInfinityLieAtTheEndsOfALogAxis() {
    Axis axis = Axis.log("", "", DoubleStream.of(0, 1e-6, 1e-2, Double.MAX_VALUE));
    assertThat(axis.position(0)).isZero();
    assertThat(axis.position(1e-4)).isCloseTo(0.5, within(1e-9));
    assertThat(axis.position(Double.MAX_VALUE)).isOne();
  }

  private static RowChart.Row row(RowChart chart, String label) {
    return chart.rows().stream().filter(row -> row.label().equals(label)).findAny().orElseThrow();
  }
}
