package io.lathe.internal.report;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.measure.Speedup;
import io.lathe.internal.text.Columns;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class TextReportTest {
  @ParameterizedTest
  @EnumSource
  void itFitsTheTerminalAndEndsWithTheVerdict(Scenario scenario) {
    Report report = scenario.report();
    for (String text : List.of(TextReport.of(report), TextReport.whole(report))) {
      assertThat(text.lines())
          .allSatisfy(line -> assertThat(Columns.width(line)).as(line).isLessThanOrEqualTo(100));
      assertThat(text).doesNotContain("\033", "\u202e", "\0", "null", "NaN");
      assertThat(text.substring(text.lastIndexOf("\n\n")))
          .isEqualToIgnoringWhitespace(
              Prose.verdict(report) + "." + Table.oneLine(Prose.reason(report)));
    }
  }

  @Test
  void aWinnerHasItsBoundsItsCasesAndItsConfirmation() {
    assertThat(words(Scenario.CACHE_HIT))
        .containsPattern(
            "ours valid 2\\.4\\d+ 2\\.\\d+-2\\.\\d+ [\\d.]+ [\\d.]+x 1\\.9\\d-2\\.\\d\\d selected")
        .containsPattern("large 20.0% 8\\.\\d+ 4\\.\\d+ [\\d.]+x 1\\.\\d\\d-2\\.\\d\\d ours")
        .containsPattern("Confirmation run: ours against stock, .* the lower bound reaches 1.02x")
        .contains("From the plan cache", "agreed with the reference");
  }

  @Test
  void routesLimitsAndEarlyStopsAreSaid() {
    assertThat(Scenario.ROUTED_TWENTY_CASES.report().selected()).isEqualTo("routing");
    assertThat(words(Scenario.ROUTED_TWENTY_CASES))
        .contains("b1, b2", "to small-batches", "to large-batches");
    assertThat(words(Scenario.NO_WINNER))
        .contains("over the limit of 3 ms", "compare P99 latency", "No plan was selected");
    assertThat(words(Scenario.TEN_CANDIDATES))
        .containsPattern("Stopped early[^.]*naive")
        .contains("never");
  }

  @Test
  void aBreakEvenThatMayBeNoiseIsNotGivenAsAFigure() {
    String calls = Numbers.count(Scenario.CACHE_HIT.report().candidates().get(1).breakEvenCalls());
    String noisy =
        Scenario.CACHE_HIT.edited(
            tree -> tree.withObject("/candidates/1/speedups/mean").put("lower_bound", 0.9));
    assertThat(words(Scenario.CACHE_HIT)).contains(calls).doesNotContain("unclear");
    assertThat(TextReport.of(Scenario.parse(noisy, Report.class)))
        .contains("unclear")
        .doesNotContain(calls);
  }

  @Test
  void theFirstSchemaClaimsNoMoreThanItMeasured() {
    String won =
        Scenario.SCHEMA_1.edited(
            tree ->
                tree.put("selected", "ort-tuned")
                    .putObject("confirmation")
                    .put("median", 1.31)
                    .put("lower_bound", 1.25)
                    .put("rounds", 20));
    assertThat(TextReport.whole(Scenario.parse(won, Report.class)))
        .contains(
            "1.31x (95% lower bound 1.25x, 20 paired rounds)", "Note: in case 'b4'", "AMD EPYC")
        .containsPattern("b4 +20.0% +11.52 +10.53")
        .doesNotContain("95% CI", "never");
  }

  @Test
  void wideLettersAreAlignedAndLongTextIsKept() {
    Table table = new Table("name", ">n");
    table.add("模型", "1");
    table.add("e\u0301", "22");
    assertThat(table.toText()).isEqualTo("name   n\n模型   1\ne\u0301     22\n");
    table.add("x".repeat(250), "3");
    assertThat(table.toText().chars().filter(c -> c == 'x')).hasSize(250);
  }

  @Test
  void boundsAreRoundedOutwardsInEveryLocale() {
    Locale before = Locale.getDefault();
    Locale.setDefault(Locale.GERMANY);
    try {
      assertThat(Numbers.bounds(new Speedup(1.03, 1.03, 1.0199, 1.0401, 9))).isEqualTo("1.01-1.05");
      assertThat(Numbers.millis(1.5) + " " + Numbers.count(10_000)).isEqualTo("1.500 10,000");
    } finally {
      Locale.setDefault(before);
    }
  }

  private static String words(Scenario scenario) {
    return TextReport.of(scenario.report()).replaceAll("\\s+", " ");
  }
}
