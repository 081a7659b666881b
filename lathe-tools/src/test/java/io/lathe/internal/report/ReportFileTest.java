package io.lathe.internal.report;

import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lathe.error.BadInputException;
import io.lathe.internal.report.page.HtmlReport;
import io.lathe.internal.util.Json;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReportFileTest {
  @TempDir Path folder;

  @Test
  void aStoredReportOpensWhole() throws IOException {
    ReportFile file = Scenario.STORED.saved(folder);
    assertThat(file.json()).isEqualTo(Scenario.STORED.json());
    JsonNode read = Scenario.parse(Json.write(file.report()), JsonNode.class);
    assertHolds(read, Scenario.parse(Scenario.STORED.json(), JsonNode.class));
  }

  @Test
  void aReportThatAWindowsShellSavedOpens() throws IOException {
    String text = "\ufeff" + Scenario.HOSTILE.json().replace("\n", "\r\n");
    for (Charset charset : List.of(UTF_8, UTF_16LE)) {
      Files.writeString(folder.resolve("report.json"), text, charset);
      assertThat(ReportFile.read(folder).report()).isEqualTo(Scenario.HOSTILE.report());
    }
  }

  @Test
  void aReportCutAnywhereIsTruncated() throws IOException {
    String whole = Scenario.STORED.json().strip();
    for (int length = 1; length < whole.length(); length += length < 400 ? 1 : 97) {
      refused(whole.substring(0, length), "it is truncated");
    }
  }

  @Test
  void otherFilesAreNamedForWhatTheyAre() throws IOException {
    refused("", "the file is empty");
    refused("[1]", "not a Lathe report");
    refused("\b\0onnx", "not a Lathe report");
    refused("{\"schema\": 1}", "not a Lathe report");
    refused("{\"format\": \"lathe-bundle\"}", "not a Lathe report");
    refused("version https://git-lfs.github.com/spec/v1\n", "Git LFS");
    refused(HtmlReport.of(Scenario.STORED.report()), "name the report.json");
    refused(Scenario.STORED.json().repeat(2), "damaged");
    refused(Scenario.STORED.json().replace("\"baseline\" :", "baseline"), "broken in line 4");
    Files.delete(folder.resolve("report.json"));
    assertThatThrownBy(() -> ReportFile.read(folder)).hasMessageContaining("has no report.json");
  }

  @Test
  void aLaterSchemaAsksForAnUpgradeWhateverElseChanged() throws IOException {
    refused(
        "{\"schema\": 3, \"candidates\": 7}",
        "it has schema 3, and this Lathe reads up to schema 2");
  }

  @Test
  void theSchemaThatWasNeverReleasedIsRefused() throws IOException {
    refused(Scenario.STORED.edited(tree -> tree.put("schema", 1)), "schema 1", "optimize again");
  }

  @Test
  void damageIsLocated() throws IOException {
    damaged(tree -> tree.remove("policy"), "policy");
    damaged(
        tree -> tree.withObject("/candidates/3/latency_ms").remove("p99"),
        "/candidates/3/latency_ms");
    damaged(
        tree -> tree.withArray("/candidates/3/cases/0/samples_ms").insert(2, -1), "samples_ms/2");
    damaged(tree -> tree.withObject("/candidates/0").put("status", "fine"), "/candidates/0/status");
    damaged(tree -> tree.put("selected", "nobody"), "'nobody' is not among its candidates");
    damaged(tree -> tree.put("selected", "cuda-fp16"), "has no times");
    damaged(tree -> tree.withArray("/candidates/3/cases").remove(1), "no samples of case 'b4'");
    damaged(
        tree -> tree.withArray("workload").forEach(each -> ((ObjectNode) each).put("weight", 0)),
        "weights");
  }

  private void damaged(Consumer<ObjectNode> edit, String where) throws IOException {
    refused(Scenario.STORED.edited(edit), "it is damaged", where);
  }

  private void refused(String contents, String... message) throws IOException {
    Path file = Files.writeString(folder.resolve("report.json"), contents);
    assertThatThrownBy(() -> ReportFile.read(file), "%s characters", contents.length())
        .isInstanceOf(BadInputException.class)
        .hasMessageStartingWith("cannot read " + file)
        .hasMessageContainingAll(message)
        .hasMessageNotContaining("\n");
  }

  private static void assertHolds(JsonNode read, JsonNode stored) {
    if (stored.isObject()) {
      stored
          .properties()
          .forEach(field -> assertHolds(read.path(field.getKey()), field.getValue()));
    } else if (stored.isArray()) {
      assertThat(read).hasSameSizeAs(stored);
      for (int i = 0; i < stored.size(); i++) {
        assertHolds(read.get(i), stored.get(i));
      }
    } else {
      assertThat(read).isEqualTo(stored);
    }
  }
}
