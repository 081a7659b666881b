package io.lathe.internal.report.page;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lathe.internal.measure.Speedup;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.ReportFile;
import io.lathe.internal.report.Scenario;
import io.lathe.internal.text.Columns;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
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
              Sentences.verdict(report) + "." + Table.oneLine(Sentences.reason(report)));
    }
  }

  @Test
  void theTopSaysForWhichShapesAndCallersTheGainHolds() {
    Report report = Scenario.CACHE_HIT.report();
    String page = HtmlReport.of(report);
    for (String top :
        List.of(
            TextReport.of(report).substring(0, 300),
            TextReport.whole(report).substring(0, 300),
            page.substring(page.indexOf("<header"), page.indexOf("</header>")))) {
      assertThat(top.replaceAll("\\s+", " "))
          .containsPattern("The [\\d.]+x gain of ours holds for one caller at a time")
          .contains("float32[16] (80.0%)", "float32[32] (20.0%)");
    }
    assertThat(words(Scenario.ONE_CANDIDATE))
        .startsWith("The choice of stock holds for one caller");
    assertThat(words(Scenario.ROUTED_TWENTY_CASES)).contains("; and 16 more cases.");
    assertThat(words(Scenario.NO_WINNER)).doesNotContain("holds for");
  }

  @Test
  void adviceAboutAnAbsentProviderIsLeftToTheSavedReport() {
    Report report = Scenario.parse(withAnAbsentProvider(_ -> {}), Report.class);
    assertThat(TextReport.of(report))
        .containsPattern("absent +unavailable")
        .contains("lathe env", "no kernel for Relu")
        .doesNotContain("libacme");
    assertThat(TextReport.whole(report)).contains("libacme.so was not found. Install it.");

    String noGpu = withAnAbsentProvider(tree -> absent(tree).put("device", "cuda"));
    assertThat(TextReport.of(Scenario.parse(noGpu, Report.class))).doesNotContain("libacme");
  }

  @Test
  void adviceAboutAnAbsentProviderIsPrintedWhereItMattered() {
    List<Consumer<ObjectNode>> situations =
        List.of(
            tree -> tree.putNull("selected"),
            tree -> tree.putNull("baseline"),
            tree -> absent(tree).put("build_seconds", 0.1),
            tree -> {
              absent(tree).put("device", "cuda");
              tree.withObject("/environment").put("nvidia_driver", "580.65");
            },
            tree -> {
              absent(tree).put("precision", "fp8");
              tree.withObject("/policy").putArray("allow").add("fp8");
            });
    assertThat(situations)
        .allSatisfy(
            each ->
                assertThat(TextReport.of(Scenario.parse(withAnAbsentProvider(each), Report.class)))
                    .contains("libacme.so was not found. Install it."));
  }

  /** Returns a report of a machine without a GPU, on which one provider was never built. */
  private static String withAnAbsentProvider(Consumer<ObjectNode> edit) {
    return Scenario.TEN_CANDIDATES.edited(
        tree -> {
          tree.withObject("/environment").remove("nvidia_driver");
          absent(tree).putNull("build_seconds");
          edit.accept(tree);
        });
  }

  private static ObjectNode absent(ObjectNode report) {
    return report.withObject("/candidates/9");
  }

  @Test
  void theTopNamesACaseThatTheWinnerLoses() {
    String loses =
        Scenario.CACHE_HIT.edited(
            tree -> tree.withObject("/candidates/1/cases/1/speedups/mean").put("upper_bound", 0.9));
    assertThat(GainScope.of(Scenario.parse(loses, Report.class)).orElseThrow())
        .contains("It is slower than the baseline on large.");
    assertThat(words(Scenario.CACHE_HIT)).doesNotContain("slower than the baseline");
  }

  @ParameterizedTest
  @CsvSource({"999,false", "1000,true"})
  void aP99NeedsTenCallsBeyondIt(int calls, boolean shown) {
    String json =
        Scenario.ONE_CANDIDATE.edited(
            tree -> {
              tree.withObject("/candidates/0/latency_ms").put("p99", 77.77);
              var samples = tree.withObject("/candidates/0/cases/0").putArray("samples_ms");
              IntStream.range(0, calls).forEach(call -> samples.add(call < 20 ? 77.77 : 2));
            });
    Report report = Scenario.parse(json, Report.class);
    for (String text : List.of(TextReport.whole(report), HtmlReport.of(report))) {
      assertThat(text.contains("77.77")).isEqualTo(shown);
      assertThat(text.contains("A P99 is shown only")).isEqualTo(!shown);
    }
  }

  @Test
  void aConfirmationWithoutHeatsIsStillRead(@TempDir Path folder) throws IOException {
    String older =
        Scenario.CACHE_HIT.edited(
            tree -> {
              tree.withObject("/confirmation_run").remove("freshness");
              tree.withObject("/confirmation_run/duels/0")
                  .remove(List.of("heats", "fastest_calls"));
            });
    Report report = ReportFile.read(Files.writeString(folder.resolve("r.json"), older)).report();
    assertThat(TextReport.whole(report)).contains("ours against stock").doesNotContain("Its heats");
  }

  @Test
  void aWinnerHasItsBoundsItsCasesAndItsConfirmation() {
    assertThat(words(Scenario.CACHE_HIT))
        .containsPattern(
            "ours valid 2\\.4\\d+ 2\\.\\d+-2\\.\\d+ ([\\d.]+ )?[\\d.]+x 1\\.9\\d-2\\.\\d\\d selected")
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
