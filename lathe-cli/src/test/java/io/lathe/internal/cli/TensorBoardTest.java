package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.lathe;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lathe.internal.assist.TuneReport;
import io.lathe.internal.kernel.tune.Trial;
import io.lathe.internal.tensorboard.TensorBoardRun;
import io.lathe.internal.tensorboard.TuneLog;
import io.lathe.internal.testing.Python;
import io.lathe.internal.util.Json;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensorboard.SummaryWriter;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Writes every kind of event, and has TensorBoard itself read them back. */
@Tag("python")
class TensorBoardTest {
  @TempDir static Path folder;
  private static final Map<String, JsonNode> PRINTED = new HashMap<>();
  private static JsonNode seen;

  @BeforeAll
  static void writeAndRead() throws Exception {
    assumeTrue(
        !System.getenv().getOrDefault("LATHE_PYTHON", "").isEmpty(), "LATHE_PYTHON is not set");
    Path logs = folder.resolve("logs");
    Path model = folder.resolve("model.onnx");
    InspectCommandTest.model().write(model);
    writeEveryKind(logs.resolve("own"));
    command(
        logs,
        "optimize",
        model,
        "--out",
        folder.resolve("bundle"),
        "--device=cpu",
        "--budget=0",
        "--in-process");
    command(logs, "numerics", model, "--modes=fp16");
    command(logs, "bench", model, "--device=cpu", "--batch=4,1", "--iterations=3", "--warmup=1");
    Trial best = Trial.timed("b", 2);
    TuneReport.Row task =
        new TuneReport.Row(
            "id",
            "key",
            "Conv",
            1,
            3,
            3,
            0,
            best,
            Trial.timed("a", 8),
            4.0,
            List.of(),
            List.of(2.0, 5.0, 8.0));
    TuneLog.write(
        TensorBoardRun.start(logs, "tune"),
        new TuneReport("cpu", "guided", null, 1, List.of(task), List.of()),
        Model.read(model));

    Python.run("tensorboard_events.py", "read", logs);
    seen = Json.read(logs.resolve("seen.json"), JsonNode.class);
  }

  private static void command(Path logs, Object... args) throws IOException {
    Object[] all =
        Stream.concat(Stream.of(args), Stream.of("--json", "--tensorboard", logs)).toArray();
    PRINTED.put((String) args[0], new ObjectMapper().readTree(lathe(all).succeeds().out()));
  }

  private static void writeEveryKind(Path run) {
    try (SummaryWriter writer = SummaryWriter.open(run)) {
      writer.addScalar("größe/loss", 0.5, 1);
      writer.addScalar("größe/loss", -2, 1L << 40);
      IntStream.range(0, 200).parallel().forEach(i -> writer.addScalar("thread" + i, i, 0));
      writer.addHistogram("spread", new double[] {0, 0.5, 31.5, 64}, 0);
      writer.addHistogram("same", Tensor.ofLongs(Shape.of(2), 7, 7), 0);
      writer.addText("text", "**模型** 😀", 0);
      Tensor image = Tensor.of(Shape.of(3, 1, 2), 0, 1, 0.2f, 9, -1, Float.NaN);
      writer.addImage("planar", image, 0);
      writer.addImage("packed", image.reshape(Shape.of(2, 1, 3)), 0, "HWC");
      writer.addImage("grey", Tensor.zeros(DataType.UINT8, Shape.of(1, 2)), 0, "HW");
      writer.addGraph(InspectCommandTest.model());
    }
  }

  @Test
  void everyKindComesBackAsItWasWritten() {
    JsonNode own = seen.get("own");

    assertThat(own.at("/scalars/größe~1loss")).hasToString("[[1,0.5],[1099511627776,-2.0]]");
    assertThat(own.get("scalars")).hasSize(201);
    assertThat(own.at("/histograms/spread/stats")).hasToString("[0.0,64.0,4.0,96.0,5088.5]");
    assertThat(Stream.of(0, 1, 31, 63).map(i -> own.at("/histograms/spread/counts/" + i).asInt()))
        .containsExactly(2, 0, 1, 1);
    assertThat(own.at("/histograms/spread/limits/31").asDouble()).isEqualTo(32);
    assertThat(own.at("/histograms/same/counts")).hasToString("[2.0]");
    assertThat(own.at("/texts/text").asText()).isEqualTo("**模型** 😀");
    assertThat(own.at("/images/planar"))
        .hasToString("{\"mode\":\"RGB\",\"size\":[2,1],\"start\":[0,51,0,255,255,0]}");
    assertThat(own.at("/images/packed"))
        .hasToString("{\"mode\":\"RGB\",\"size\":[1,2],\"start\":[0,255,51,255,0,0]}");
    assertThat(own.at("/images/grey/mode").asText()).isEqualTo("L");
    assertThat(own.at("/graph/dense~1MatMul"))
        .hasToString(
            "{\"op\":\"MatMul\",\"inputs\":[\"x_0\",\"dense/const_0\"],\"shapes\":[[-1,8]]}");
  }

  @Test
  void optimizeLogsEachTimedCallOfEachCandidate() {
    JsonNode row = PRINTED.get("optimize").at("/candidates/0");
    JsonNode series = run("optimize", "/" + row.get("name").asText());
    String tag = "call_ms/" + row.at("/cases/0/name").asText();

    assertThat(column(series.get("scalars").get(tag), 1))
        .isNotEmpty()
        .isEqualTo(row.at("/cases/0/samples_ms").valueStream().map(JsonNode::floatValue).toList());
    assertThat(series.get("histograms").has(tag + "/distribution")).isTrue();
    assertThat(run("optimize", "").at("/texts/result").asText())
        .startsWith("    ")
        .contains("Selected");
    assertThat(run("optimize", "").get("graph")).isEqualTo(seen.at("/own/graph"));
  }

  @Test
  @Tag("fonts")
  void optimizeLogsItsChart() {
    assumeTrue(ModuleLayer.boot().findModule("java.desktop").isPresent(), "Java cannot draw");
    assertThat(run("optimize", "/charts").at("/images/latency/size/0").asInt()).isGreaterThan(500);
  }

  @Test
  void numericsLogsErrorsByDepth() {
    List<Float> errors =
        PRINTED
            .get("numerics")
            .get("layers")
            .valueStream()
            .filter(row -> row.get("mode").asText().equals("fp16"))
            .map(row -> (float) Math.pow(10, -row.get("cumulative_sqnr_db").asDouble() / 20))
            .toList();

    assertThat(column(run("numerics", "/fp16").at("/scalars/layers~1cumulative_relative_l2"), 1))
        .hasSizeGreaterThan(1)
        .isEqualTo(errors);
  }

  @Test
  void benchLogsByBatchSizeAndTuneByRank() {
    JsonNode means = run("bench", "/.*callers=1").at("/scalars/latency_ms~1mean");

    assertThat(column(means, 0)).containsExactly(1f, 4f);
    assertThat(column(means, 1))
        .containsExactlyInAnyOrderElementsOf(
            PRINTED
                .get("bench")
                .get("rows")
                .valueStream()
                .map(row -> row.at("/latency_ms/mean").floatValue())
                .toList());
    assertThat(column(run("tune", "/tuned").at("/scalars/variant_us~1id Conv"), 1))
        .containsExactly(2f, 5f, 8f);
    assertThat(run("tune", "/untuned").at("/scalars/tasks~1us")).hasToString("[[0,8.0]]");
  }

  private static JsonNode run(String command, String series) {
    return seen.properties().stream()
        .filter(run -> run.getKey().matches(command + "-[\\d-]+" + series))
        .findAny()
        .orElseThrow()
        .getValue();
  }

  private static List<Float> column(JsonNode points, int index) {
    return points.valueStream().map(point -> point.get(index).floatValue()).toList();
  }
}
