package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.lathe;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.model.Model;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ExportCommandTest {
  @TempDir Path temp;

  private final Random random = new Random(1);
  private Path model;
  private Path out;

  private Tensor rows(int count) {
    float[] values = new float[16 * count];
    for (int i = 0; i < values.length; i++) {
      values[i] = random.nextFloat(-1, 1);
    }
    return Tensor.of(Shape.of(count, 16), values);
  }

  @BeforeEach
  void writeModel() {
    model = temp.resolve("net.onnx");
    out = temp.resolve("out");
    GraphBuilder graph = new GraphBuilder(17);
    String y =
        graph.op("Erf", graph.op("MatMul", graph.input("x", 1, 16), graph.constant(rows(16))));
    Model.of(ShapeInference.infer(graph.build(y))).write(model);
  }

  @Test
  void itPrintsSizesErrorsAndWhatWouldNotRun() {
    assertThat(lathe("export", model, "--target", "mobile", "--out", out).succeeds().out())
        .containsPattern("NNAPI +operator not supported +1 Erf")
        .contains("relative L2", "model.ort", "Both files were loaded");
  }

  @Test
  void jsonIsTheSavedReport() throws IOException {
    Path samples = temp.resolve("samples.npz");
    Npz.write(samples, Map.of("x", rows(40)));
    CommandResult done =
        lathe(
            "export",
            model,
            "--out",
            out,
            "--precision=int8",
            "--calibration",
            samples,
            "--prune=25%",
            "--max-error=0.9",
            "--ort-style=runtime",
            "--json");
    assertThat(out.resolve("export.json")).hasContent(done.succeeds().out());
    JsonNode report = new ObjectMapper().readTree(done.out());
    assertThat(report.at("/pruning/zeros").asDouble()).isEqualTo(0.25);
    assertThat(report.at("/check/inputs").asInt()).isEqualTo(10);
    assertThat(report.get("steps").findValuesAsText("name"))
        .containsExactly("original", "rewritten", "pruned", "INT8");
  }

  @Test
  void faultsAreNamedAndNothingIsWritten() {
    lathe("export", model, "--out", out, "--target=web").fails(2, "--target");
    lathe("export", model, "--out", out, "--prune=1:4").fails(2, "0.3 or 30%", "1:4");
    lathe("export", model, "--out", out, "--prune=30").fails(2, "below 1");
    lathe("export", model, "--out", out, "--precision=int8").fails(2, "--calibration");
    lathe("export", model, "--out", out, "--precision=int8-weights", "--max-error=1e-5")
        .fails(3, "nothing was written");
    assertThat(out).doesNotExist();
  }
}
