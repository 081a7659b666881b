package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.lathe;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.testing.QuickDecisions;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@QuickDecisions
class ProfileCommandTest {
  @TempDir Path folder;
  private Path model;

  @BeforeEach
  void writeModel() {
    GraphBuilder graph = new GraphBuilder(17);
    String x =
        graph.input(
            "x",
            TensorType.of(DataType.FLOAT32, List.of(new Dim.Symbol("batch"), new Dim.Fixed(8))));
    String product =
        graph.op("MatMul", x, graph.constant(Tensor.zeros(DataType.FLOAT32, Shape.of(8, 4))));
    model = folder.resolve("model.onnx");
    Model.of(ShapeInference.infer(graph.build(graph.op("Sin", product)))).write(model);
  }

  private static CommandResult profile(Object... args) {
    return lathe(
        Stream.concat(Stream.of("profile", "--time=0s", "--no-roofline"), Stream.of(args))
            .toArray());
  }

  @Test
  void profilesAModelAndWritesItsFiles() {
    Path out = folder.resolve("out");
    assertThat(profile(model, "--device=cpu", "--shape=x=3x8", "--out", out).succeeds().out())
        .contains("float32[3,8]", "real call", "unexplained", "MatMul_0", "Memory:", "trace.json");
    assertThat(out.resolve("flame.svg")).content().contains("MatMul_0");
  }

  @Test
  void profilesABundleInTheShapesThatItWasMadeFor() throws IOException {
    Path bundle = folder.resolve("bundle");
    lathe(
            "optimize",
            model,
            "--out",
            bundle,
            "--shape=x=5x8",
            "--device=cpu",
            "--budget=0s",
            "--in-process")
        .succeeds();
    JsonNode profile = Tutorial.json(profile(bundle, "--model", model, "--json"));
    assertThat(profile.at("/inputs/x").asText()).isEqualTo("float32[5,8]");
    assertThat(profile.at("/kernels/0/flops").asLong()).isEqualTo(2 * 5 * 8 * 4);
    assertThat(profile.get("nodes").findValuesAsText("name")).containsExactly("MatMul_0", "Sin_1");
    assertThat(profile(bundle, "--shape=x=2x8").succeeds().out()).contains("float32[2,8]");
    profile(bundle, "--case=big").fails(2, "no case 'big'");
    profile(bundle, "--device=cpu").fails(2, "--device goes with a model");
  }

  @Test
  void badInputIsNamed() {
    profile(folder).fails(2, "is not a bundle");
    profile(folder.resolve("none.onnx")).fails(2, "none.onnx");
    profile(model, "--device=cpu", "--shape=x=3x9").fails(2, "'x'");
    profile(model, "--out", model).fails(2, "is a file");
    profile(model, "--model", model).fails(2, "--model goes with a bundle");
    profile(model, "--top=0").fails(2, "--top");
  }
}
