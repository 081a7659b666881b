package io.lathe.internal.select;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.lathe.internal.measure.Timings;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.page.HtmlReport;
import io.lathe.internal.report.page.TextReport;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.internal.workload.Mix;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Two cases, which scripted plans tell apart by the size of their values. */
class WeightedCasesTest {
  private final Track track = new Track();

  private static CaseSpec call(String name, double weight, float size) {
    float[] x = new float[Track.SIZE];
    for (int i = 0; i < x.length; i++) {
      x[i] = size * (1 + i % 7) * (i % 2 == 0 ? 1 : -1);
    }
    return new CaseSpec(name, weight, Map.of("x", Tensor.of(Shape.of(x.length), x)), Map.of());
  }

  private static boolean isLarge(Tensor x) {
    return Math.abs(x.getDouble(0)) > 100;
  }

  private void weigh(double small, double large) {
    track.workload =
        new Mix(null, null, List.of(call("small", small, 1), call("large", large, 1000)));
  }

  private static void time(Track.Scripted plan, double small, double large) {
    plan.millis = () -> isLarge(plan.given) ? large : small;
  }

  @Test
  void theReportHasEachCaseAndTheirWeightedMixture() {
    weigh(80, 20);
    time(track.baseline("stock", 0), 1, 10);
    Report report = track.run();
    Report.Row row = Track.row(report, "stock");
    assertThat(row.cases()).extracting(Report.Samples::name).containsExactly("small", "large");
    assertThat(row.cases().getFirst().samplesMs()).containsOnly(1.0);
    assertThat(row.cases().getLast().samplesMs()).containsOnly(10.0);
    Timings.Latency latency = row.latencyMs();
    assertThat(latency.mean()).isCloseTo(2.8, within(1e-9));
    assertThat(List.of(latency.p50(), latency.p90(), latency.p99()))
        .containsExactly(1.0, 10.0, 10.0);
    assertThat(TextReport.of(report)).containsPattern("large +20.0% +10.00 +10.00");
  }

  @ParameterizedTest
  @CsvSource({"99,1,stock", "50,50,ours"})
  void theWeightsDecideTheWinner(double small, double large, String winner) {
    weigh(small, large);
    time(track.baseline("stock", 0), 1, 10);
    time(track.add("ours", 0), 2, 5);
    assertThat(track.run().selected()).isEqualTo(winner);
  }

  @ParameterizedTest
  @ValueSource(doubles = {0, 1, 1000})
  void aWrongAnswerInOneCaseRejectsThePlanWhateverItsWeight(double weight) {
    weigh(100, weight);
    track.baseline("stock", 10);
    track.add("ours", 1).fault =
        (_, x, out) -> {
          if (isLarge(x)) {
            out.put("y", x);
          }
        };
    Report report = track.run();
    assertThat(report.selected()).isEqualTo("stock");
    assertThat(Track.row(report, "ours").status()).isEqualTo(Report.Status.REJECTED);
    assertThat(Track.row(report, "ours").reason()).contains("case 'large'");
  }

  @Test
  void namesStayText() {
    String name = "<b>\033[2J%s";
    track.workload = new Mix(name, 10_000L, List.of(call(name, 1, 1), call("large", 1, 1000)));
    track.baseline("stock", 10);
    Report report = track.run();
    assertThat(TextReport.of(report))
        .contains("<b>\\u001b[2J%s  50.0%", "10,000")
        .doesNotContain("\033");
    assertThat(HtmlReport.of(report))
        .contains("<td>&lt;b&gt;", "Workload: &lt;b&gt;")
        .doesNotContain("<b>");
  }
}
