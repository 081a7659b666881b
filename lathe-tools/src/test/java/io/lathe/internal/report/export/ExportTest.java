package io.lathe.internal.report.export;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import io.lathe.error.BadInputException;
import io.lathe.internal.report.Evidence;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.Scenario;
import io.lathe.internal.report.page.Sentences;
import io.lathe.internal.util.Json;
import io.lathe.internal.util.Sha256;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ExportTest {
  private static final Set<ExportFormat> TEXTS = EnumSet.complementOf(EnumSet.of(ExportFormat.PNG));
  private static final Pattern CELL =
      Pattern.compile("\\G(?:\"((?:[^\"]++|\"\")*+)\"|([^\",\r\n]*))(,|\r\n)");

  @TempDir Path scratch;
  private Path out;

  @BeforeEach
  void name() {
    out = scratch.resolve("paper/figures");
  }

  @ParameterizedTest
  @EnumSource
  void everyFileIsListedWithItsDigestAndEveryFigureKeepsItsDigits(Scenario scenario)
      throws IOException {
    Export export = export(scenario, TEXTS);
    assertThat(out.toFile().list()).containsExactlyInAnyOrderElementsOf(export.files());
    JsonNode provenance = Json.read(out.resolve("provenance.json"), JsonNode.class);
    assertThat(provenance.get("report_sha256").asText())
        .isEqualTo(Sha256.of(out.resolve("report.json")));
    assertThat(provenance.toString()).doesNotContain(scratch.toString());
    assertThat(provenance.get("files")).hasSize(export.files().size() - 1);
    for (JsonNode file : provenance.get("files")) {
      assertThat(file.get("sha256").asText())
          .isEqualTo(Sha256.of(out.resolve(file.get("path").asText())));
    }
    List<Report.Row> rows = scenario.report().candidates();
    List<Map<String, String>> csv = csv("candidates");
    JsonNode json = Json.read(out.resolve("results.json"), JsonNode.class).get("candidates");
    assertThat(csv).hasSameSizeAs(rows);
    for (int i = 0; i < rows.size(); i++) {
      Report.Row row = rows.get(i);
      assertThat(json.get(i).get("candidate").asText()).isEqualTo(row.name());
      assertThat(csv.get(i).get("p99_ms"))
          .isEqualTo(row.latencyMs() == null ? "" : Double.toString(row.latencyMs().p99()));
      assertThat(json.get(i).get("speedup").numberValue()).isEqualTo(row.speedup());
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"STORED", "CACHE_HIT"})
  void theMeansCanBeWorkedOutAgainFromTheRawSamples(Scenario scenario) throws IOException {
    export(scenario, Set.of(ExportFormat.CSV));
    List<Map<String, String>> samples = csv("samples");
    Map<String, Double> means = new HashMap<>();
    for (Map<String, String> each : csv("cases")) {
      double mean =
          samples.stream()
              .filter(call -> call.get("run").equals("race"))
              .filter(
                  call ->
                      Stream.of("candidate", "case")
                          .allMatch(key -> call.get(key).equals(each.get(key))))
              .mapToDouble(call -> Double.parseDouble(call.get("ms")))
              .average()
              .orElseThrow();
      assertThat(Double.parseDouble(each.get("mean_ms"))).isCloseTo(mean, within(1e-9));
      means.merge(each.get("candidate"), mean * Double.parseDouble(each.get("share")), Double::sum);
    }
    assertThat(means).hasSize(2);
    new Evidence(scenario.report())
        .timed()
        .forEach(
            each ->
                assertThat(means.get(each.row().name()))
                    .isCloseTo(each.latency().mean(), within(1e-9)));
  }

  @Test
  void namesStayTextInASpreadsheet() throws IOException {
    export(Scenario.HOSTILE, Set.of(ExportFormat.CSV));
    assertThat(Files.readString(out.resolve("cases.csv"))).startsWith("\ufeffcandidate,");
    assertThat(csv("cases"))
        .extracting(row -> row.get("case"))
        .contains(
            "'" + Scenario.FORMULA, Scenario.MARKUP, Scenario.FOREIGN, Scenario.TEX, Scenario.LONG)
        .noneMatch(name -> name.contains("\033"));
    Sheet<Object> sheet =
        new Sheet<>(Stream.<Object>of("+a", "-a", "@a", " =a", "\ta", "a=", -1.5))
            .column("x", x -> x);
    assertThat(sheet.csv())
        .isEqualTo("x\r\n'+a\r\n'-a\r\n'@a\r\n' =a\r\n\"'\ta\"\r\na=\r\n-1.5\r\n");
  }

  @Test
  void theParagraphQuotesTheConfirmationRunAndClaimsNothingElse() {
    Report won = Scenario.CACHE_HIT.report();
    assertThat(Paragraph.of(won))
        .contains(
            "confirmation run, the speed-up by mean latency was "
                + Sentences.speedup(won.confirmation()),
            "synthetic inputs",
            "From the plan cache");
    assertThat(Paragraph.of(Scenario.STORED.report()))
        .contains("It is the baseline", "4.794 ms", "163 serial calls")
        .doesNotContain("speed-up");
    assertThat(Paragraph.of(Scenario.NO_WINNER.report()))
        .contains("No plan", "over the limit")
        .doesNotContain("speed-up");
  }

  @Test
  void anExportReplacesOnlyWhatAnExportLeft() throws IOException {
    export(Scenario.STORED, TEXTS);
    Files.writeString(out.resolve("notes.txt"), "mine");
    export(Scenario.CACHE_HIT, TEXTS);
    assertThat(out.resolve("report.json")).hasContent(Scenario.CACHE_HIT.json());

    Files.writeString(out.resolve("table.tex"), "edited");
    assertThatThrownBy(() -> export(Scenario.STORED, TEXTS))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("would replace table.tex,");
    assertThat(out.resolve("table.tex")).hasContent("edited");
    assertThat(out.resolve("report.json")).hasContent(Scenario.CACHE_HIT.json());

    Export.write(Scenario.STORED.saved(scratch), TEXTS, out, true);
    assertThat(out.resolve("table.tex")).content().contains("ort-default");
    assertThat(out.resolve("notes.txt")).hasContent("mine");
  }

  @Test
  void filesOfAnotherReportAreNamedAndKept() throws IOException {
    export(Scenario.STORED, Set.of(ExportFormat.PARAGRAPH));
    assertThat(export(Scenario.STORED, Set.of(ExportFormat.HTML)).stale()).isEmpty();
    assertThat(export(Scenario.CACHE_HIT, Set.of(ExportFormat.HTML)).stale())
        .containsExactly("results.txt");
    assertThat(export(Scenario.CACHE_HIT, TEXTS).stale()).isEmpty();
  }

  @Test
  void anExportThatCannotEndWritesNothing() throws IOException {
    Files.createDirectories(out.resolve("results.txt"));
    assertThatThrownBy(() -> Export.write(Scenario.STORED.saved(scratch), TEXTS, out, true))
        .hasMessageContaining("results.txt: it is a folder");
    assertThat(out.toFile().list()).containsExactly("results.txt");
  }

  @Test
  void aBundlesOwnReportIsNotReplacedByAnother() throws IOException {
    export(Scenario.STORED, Set.of(ExportFormat.JSON));
    Files.writeString(out.resolve("manifest.json"), "{}");
    assertThatThrownBy(() -> export(Scenario.CACHE_HIT, Set.of(ExportFormat.JSON)))
        .hasMessageContaining("would replace report.json,");
  }

  private Export export(Scenario scenario, Set<ExportFormat> formats) throws IOException {
    return Export.write(scenario.saved(scratch), formats, out, false);
  }

  /** Reads by RFC 4180's grammar, strictly. */
  private List<Map<String, String>> csv(String name) throws IOException {
    String text = Files.readString(out.resolve(name + ".csv")).replaceFirst("^\ufeff", "");
    List<List<String>> lines = new ArrayList<>();
    List<String> line = new ArrayList<>();
    int end = 0;
    for (Matcher cell = CELL.matcher(text); cell.find(); end = cell.end()) {
      line.add(cell.group(1) == null ? cell.group(2) : cell.group(1).replace("\"\"", "\""));
      if (!cell.group(3).equals(",")) {
        lines.add(List.copyOf(line));
        line.clear();
      }
    }
    assertThat(end).isEqualTo(text.length());
    List<String> header = lines.removeFirst();
    List<Map<String, String>> rows = new ArrayList<>();
    for (List<String> cells : lines) {
      assertThat(cells).hasSameSizeAs(header);
      Map<String, String> row = new HashMap<>();
      header.forEach(column -> row.put(column, cells.get(row.size())));
      rows.add(row);
    }
    return rows;
  }
}
