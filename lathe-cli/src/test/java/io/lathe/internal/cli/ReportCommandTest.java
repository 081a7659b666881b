package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.lathe;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lathe.SavedReport;
import io.lathe.bundle.Bundle;
import io.lathe.internal.testing.QuickDecisions;
import io.lathe.internal.util.Json;
import io.lathe.internal.util.Sha256;
import io.lathe.plan.Plan;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@QuickDecisions
class ReportCommandTest {
  /** A bundle of {@code y = relu(2 x)}, with the oldest form of manifest. */
  private static Path old;

  @TempDir Path temp;

  @BeforeAll
  static void find() throws Exception {
    old = Path.of(ReportCommandTest.class.getResource("first-bundle").toURI());
  }

  @Test
  void aBundleOfTheFirstVersionRunsAndShowsItsWholeReport() throws IOException {
    try (Plan plan = Bundle.open(old);
        Tensors out = plan.run(Map.of("x", Tensor.of(Shape.of(4), 1f, -2f, 3f, 0f)))) {
      assertThat(out.get("y").toFloats()).containsExactly(2, 0, 6, 0);
    }
    CommandResult shown = lathe("report", old).succeeds();
    assertThat(shown.out())
        .containsSubsequence(
            "tiny.onnx", "onnxruntime", "Note:", "Bottlenecks", "Warning:", "Selected ort-default")
        .isEqualTo(SavedReport.read(old).toString());
    assertThat(shown.err()).isEmpty();
    assertThat(lathe("report", old.resolve("report.json"), "--json").succeeds().out())
        .isEqualTo(Files.readString(old.resolve("report.json")));
  }

  /** The pack's runtime is like this one. */
  @Test
  void withoutJavaDesktopOnlyFiguresAreMissedAndARealReportHolds() throws Exception {
    Path model =
        old.resolve(Json.read(old.resolve("manifest.json"), JsonNode.class).get("plan").asText())
            .resolve("model.onnx");
    Path bundle = temp.resolve("bundle");
    Path out = temp.resolve("out");
    lean("optimize", model, "--device", "cpu", "--budget", "0s", "--out", bundle).succeeds();
    lean("report", bundle, "--export", out).fails(2, "java.desktop", "--format");
    assertThat(out).doesNotExist();
    assertThat(
            lean("report", bundle, "--export", out, "--format", "csv,json,latex,paragraph,html")
                .succeeds()
                .err())
        .isEmpty();
    JsonNode provenance = Json.read(out.resolve("provenance.json"), JsonNode.class);
    assertThat(provenance.at("/environment/model_sha256").asText()).isEqualTo(Sha256.of(model));
    assertThat(provenance.get("bundle"))
        .isEqualTo(Json.read(bundle.resolve("manifest.json"), JsonNode.class));
    assertThat(out.resolve("report.html")).hasSameBinaryContentAs(bundle.resolve("report.html"));

    Path report = bundle.resolve("report.json");
    Files.writeString(report, Files.readString(report).replace("model.onnx", "other.onnx"));
    assertThat(lathe("report", bundle).succeeds().err())
        .contains("is not the report that was saved");
  }

  @Test
  @Tag("fonts")
  void figuresNeedNoDisplay() throws Exception {
    CommandResult outcome =
        CommandResult.java(
            temp, Main.class.getName(), "report", old, "--export", temp, "--format", "png");
    assumeFalse(outcome.err().contains("PNG figures need"), outcome.err());
    assertThat(outcome.succeeds().err()).isEmpty();
    assertThat(Files.readAllBytes(temp.resolve("p99.png"))).startsWith(0x89, 'P', 'N', 'G');
    assertThat(SavedReport.read(old).export(temp))
        .contains(temp.resolve("cases.csv"))
        .allMatch(Files::exists);
  }

  @Test
  void aRegressionIsStatusThree() throws IOException {
    Path slow = slowed(1000);
    CommandResult worse = lathe("report", old, slow);
    assertThat(worse.status()).isEqualTo(3);
    assertThat(worse.out())
        .containsPattern("the workload .* 1000.00x .* slower")
        .contains("Regression:");
    assertThat(SavedReport.read(slow).regressionFrom(SavedReport.read(old), 0.05))
        .contains(worse.out());
    assertThat(SavedReport.read(old).regressionFrom(SavedReport.read(old), 0.05)).isEmpty();
    assertThat(lathe("report", slow, old).succeeds().out()).contains("faster");

    JsonNode json =
        parse(
            lathe("report", old, slowed(2), "--json", "--metric", "P50", "--threshold", "150%")
                .succeeds());
    assertThat(json.get("regression").asBoolean()).isFalse();
    assertThat(json.get("metric").asText()).isEqualTo("p50");
    assertThat(json.get("threshold").asDouble()).isEqualTo(1.5);
    assertThat(json.at("/findings/0/ratio/value").asDouble()).isEqualTo(2);
  }

  @Test
  void theSchemaIsPrinted() throws IOException {
    assertThat(
            parse(lathe("report", "--schema").succeeds())
                .at("/properties/candidates/type")
                .asText())
        .isEqualTo("array");
  }

  @Test
  void misuseAndBadFilesAreStatusTwo() throws IOException {
    Path cut =
        Files.writeString(
            temp.resolve("cut.json"),
            Files.readString(old.resolve("report.json")).substring(0, 999));
    lathe("report", cut).fails(2, "cut.json", "truncated");
    lathe("report", old, cut).fails(2, "cut.json");
    lathe("report", old.resolve("manifest.json")).fails(2, "not a Lathe report");
    lathe("report", temp.resolve("nowhere")).fails(2, "no such file");
    lathe("report").fails(2, "name a report.json");
    lathe("report", old, old, old).fails(2, "two to compare");
    lathe("report", old, old, "--threshold", "5").fails(2, "such as 5%");
    lathe("report", old, "--threshold", "5%").fails(2, "two reports");
    lathe("report", old, "--format", "csv").fails(2, "--export");
    lathe("report", old, "--export", temp, "--format", "xls").fails(2, "xls");
    lathe("report", old, "--export", cut).fails(2, "it is a file");
  }

  private CommandResult lean(Object... args) throws Exception {
    String modules =
        "java.base,java.logging,java.management,java.net.http,java.sql,java.xml,jdk.management,jdk.unsupported,jdk.zipfs";
    return CommandResult.java(
        temp,
        Stream.concat(
                Stream.of("--limit-modules=" + modules, Main.class.getName()), Stream.of(args))
            .toArray());
  }

  private Path slowed(double factor) throws IOException {
    ObjectNode report = Json.read(old.resolve("report.json"), ObjectNode.class);
    ArrayNode samples = report.withArray("/candidates/0/cases/0/samples_ms");
    for (int i = 0; i < samples.size(); i++) {
      samples.set(i, samples.get(i).asDouble() * factor);
    }
    return Files.writeString(temp.resolve(factor + ".json"), Json.write(report));
  }

  private static JsonNode parse(CommandResult outcome) throws IOException {
    return Json.parse(outcome.out().getBytes(UTF_8), JsonNode.class);
  }
}
