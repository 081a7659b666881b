package io.lathe.internal.report.export;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lathe.error.BadInputException;
import io.lathe.internal.report.ReportFile;
import io.lathe.internal.report.Scenario;
import io.lathe.internal.report.compare.Metric;
import io.lathe.internal.report.compare.RegressionGate;
import io.lathe.internal.report.page.TextReport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A report with one field at an extreme is either refused, or can be shown in every form. */
class OddReportTest {
  private static final int TRIALS = Integer.getInteger("lathe.trials", 60);
  private static final List<String> NUMBERS =
      List.of("null", "0", "1e-320", "1e308", "2147483647", "9223372036854775807");

  private record Place(ObjectNode object, String field) {}

  @Test
  void nothingButBadInputComesOfIt(@TempDir Path folder) throws IOException {
    Random random = new Random(0);
    int shown = 0;
    for (int i = 0; i < TRIALS; i++) {
      Scenario scenario = List.of(Scenario.CACHE_HIT, Scenario.STORED).get(i % 2);
      StringBuilder change = new StringBuilder(scenario + ": ");
      Path file =
          Files.writeString(
              folder.resolve("odd.json"),
              scenario.edited(tree -> change.append(spoil(tree, random))));
      ReportFile report;
      try {
        report = ReportFile.read(file);
      } catch (BadInputException _) {
        continue;
      }
      assertThatCode(() -> show(report)).as(change.toString()).doesNotThrowAnyException();
      shown++;
    }
    assertThat(shown).isGreaterThan(TRIALS / 3);
  }

  private static void show(ReportFile file) {
    assertThat(TextReport.whole(file.report())).isNotEmpty();
    for (ExportFormat format : List.of(ExportFormat.CSV, ExportFormat.JSON, ExportFormat.LATEX)) {
      assertThat(format.render(file)).isNotEmpty();
    }
    assertThat(new String(ExportFormat.HTML.render(file).get("report.html"), UTF_8))
        .endsWith("</html>\n");
    try {
      assertThat(
              new RegressionGate(Metric.MEAN, 0.05, true)
                  .compare(file.report(), file.report())
                  .toText())
          .isNotEmpty();
    } catch (BadInputException e) {
      assertThat(e).hasMessageMatching(".*(no plan|too few|in common).*");
    }
  }

  private static String spoil(ObjectNode tree, Random random) {
    List<Place> places = new ArrayList<>();
    collect(tree, places);
    Place place = places.get(random.nextInt(places.size()));
    JsonNode was = place.object().get(place.field());
    String value =
        switch (was.getNodeType()) {
          case NUMBER -> NUMBERS.get(random.nextInt(NUMBERS.size()));
          case ARRAY ->
              was.path(0).isNumber() && random.nextBoolean() ? "[1e-320, 1, 1, 1, 1e308]" : "[]";
          case STRING -> random.nextBoolean() ? "\"\"" : "null";
          case OBJECT -> random.nextBoolean() ? "{}" : "null";
          default -> "true";
        };
    place.object().set(place.field(), Scenario.parse(value, JsonNode.class));
    return place.field() + " = " + value;
  }

  /** Of a long list, only the last items count, or they would crowd out the other fields. */
  private static void collect(JsonNode node, List<Place> places) {
    if (node instanceof ObjectNode object) {
      object.properties().forEach(field -> places.add(new Place(object, field.getKey())));
    }
    node.valueStream()
        .skip(node.isArray() ? Math.max(node.size() - 2, 0) : 0)
        .forEach(child -> collect(child, places));
  }
}
