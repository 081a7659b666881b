package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.lathe;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.model.Model;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NumericsCommandTest {
  private static final String HOSTILE = "=<script>\"a,b\"\033";
  private static final Tensor X = Tensor.of(Shape.of(3, 2), 0.1f, 0.7f, 12.3f, 0.2f, 0.3f, 0.9f);

  @TempDir Path folder;
  private Path model;
  private Path data;
  private Path out;

  @BeforeEach
  void write() {
    GraphBuilder g = new GraphBuilder(17);
    String weights = g.constant(Tensor.of(Shape.of(2, 2), 1.01f, 0.03f, 0.02f, 0.99f));
    String product = g.op("MatMul", g.input("x", 3, 2), weights);
    String y = g.add(new Node(HOSTILE, "", "Exp", List.of(product), List.of("y"), Map.of()));
    model = folder.resolve("model.onnx");
    data = folder.resolve("data.npz");
    out = folder.resolve("out");
    Model.of(ShapeInference.infer(g.build(y))).write(model);
    Npz.write(data, Map.of("x", X, "labels", Tensor.ofLongs(Shape.of(3), 1, 0, 0)));
  }

  @Test
  void printsEveryModeAndWritesEveryFile() throws Exception {
    String text =
        lathe("numerics", model, "--data", data, "--out", out, "--collect", ".", "--all-layers")
            .succeeds()
            .out();
    assertThat(text)
        .containsPattern("vanilla +baseline +fp16 +bf16 +fp8-e4m3 +fp8-e5m2 +int8 +bfp +bfp-approx")
        .containsPattern("top1 +66.7%")
        .containsPattern("call, ms +[\\d.]+ +[\\d.]+ +~[\\d.]+")
        .contains("Warning: fp16 overflows in 1 layer")
        .doesNotContain("\033");
    assertThat(Files.readString(out.resolve("numerics.html")))
        .contains("Cumulative error by depth", "&lt;script&gt;")
        .doesNotContain("<script");
    assertThat(Files.readString(out.resolve("layers.csv")))
        .contains("fp16,2,\"'=<script>\"\"a,b\"\"\\u001b\",Exp,-inf,inf,inf,");
    assertThat(Npz.read(out.resolve("activations/int8.npz")).asMap()).hasSize(2).containsKey("y");

    JsonNode json = new ObjectMapper().readTree(out.resolve("numerics.json").toFile());
    assertThat(json.at("/graph/1/nodes/0").asText()).isEqualTo(HOSTILE);
    for (String table : List.of("modes", "outputs", "layers", "approximations", "accuracy")) {
      assertThat(Files.readAllLines(out.resolve(table + ".csv")))
          .hasSizeGreaterThan(1)
          .hasSize(1 + json.get(table).size());
    }
  }

  @Test
  void takesAnyReference() throws Exception {
    CommandResult run =
        lathe("numerics", model, "--modes", "fp8,baseline", "--reference", "bfp-approx", "--json");
    JsonNode json = new ObjectMapper().readTree(run.succeeds().out());
    assertThat(json.get("outputs").findValuesAsText("mode"))
        .containsExactly("bfp-approx", "fp8-e4m3", "fp8-e5m2", "baseline");
    assertThat(json.at("/outputs/0/mse").asDouble()).isZero();
    assertThat(json.at("/outputs/3/mse").asDouble()).isPositive();
    assertThat(run.err()).contains("made-up inputs");
  }

  @Test
  void scoresAFolderOfCalls() {
    Path calls = folder.resolve("calls");
    Npz.write(calls.resolve("a.npz"), Npz.read(data).asMap());
    Npz.write(
        calls.resolve("b.npz"), Map.of("x", X, "labels", Tensor.ofLongs(Shape.of(3), 1, 0, 1)));
    CommandResult run =
        lathe("numerics", model, "--modes", "int8", "--data", calls, "--calibration", data);
    assertThat(run.succeeds().out()).contains("on 6 samples").containsPattern("top1 +83.3%");
    assertThat(run.err()).doesNotContain("flatters");
  }

  @Test
  void refusesBadInputAndWritesNothing() {
    lathe("numerics", model, "--modes", "fp4").fails(2, "there is no mode 'fp4'");
    lathe("numerics", model, "--mantissa-bits", "1").fails(2, "from 2 to 24 bits");
    lathe("numerics", model, "--collect", ".").fails(2, "give --out");
    lathe("numerics", model, "--out", model.resolve("in")).fails(2, "is not a folder");
    lathe("numerics", model, "--out", out, "--collect", "Conv").fails(2, "[MatMul, Exp]");
    lathe("numerics", model, "--out", out, "--score", "z").fails(2, "named 'z'");
    lathe("numerics", model, "--data", data, "--batch", "2").fails(2, "batches of 3, not 2");
    Npz.write(data, Map.of("x", X, "labels", Tensor.ofLongs(Shape.of(2), 1, 0)));
    lathe("numerics", model, "--data", data).fails(2, "data.npz", "integers for 3 samples");
    Npz.write(data, Map.of("x", X, "labels", Tensor.ofLongs(Shape.of(3, 2), 0, 1, 1, 0, 0, 1)));
    lathe("numerics", model, "--data", data).fails(2, "do not fit the output");
    Npz.write(data, Map.of("image", X));
    lathe("numerics", model, "--data", data).fails(2, "no input 'image'");
    assertThat(out).doesNotExist();
  }
}
