package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.lathe;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lathe.internal.demo.DemoModel;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.testing.QuickDecisions;
import io.lathe.model.Model;
import io.lathe.model.Port;
import io.lathe.tensor.Npy;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@QuickDecisions
class RewriteCommandTest {
  @TempDir Path temp;
  private Path model;
  private Path out;

  @BeforeEach
  void nameTheFiles() {
    model = temp.resolve("model.onnx");
    out = temp.resolve("out.onnx");
  }

  @Test
  void fp16HalvesTheFileAndKeepsTheSignature() throws IOException {
    DemoModel.create().write(model);
    CommandResult done = lathe("rewrite", model, "--out", out, "--precision", "fp16", "--json");
    JsonNode report = new ObjectMapper().readTree(done.succeeds().out());
    assertThat(report.at("/check/inputs").asInt()).isEqualTo(2);
    assertThat(report.at("/check/unlike").toString())
        .contains("other signs")
        .doesNotContain("FP16");
    assertThat(report.at("/check/relative_l2").asDouble()).isBetween(1e-5, 1e-2);
    assertThat(report.at("/fp16/casts_added").asInt()).as("the ends and two means").isEqualTo(6);
    assertThat(Files.size(out)).isLessThan(Files.size(model) * 6 / 10);
    assertThat(Model.read(out).signature()).isEqualTo(Model.read(model).signature());
  }

  @Test
  void aResultThatFailsItsCheckIsNotWritten() throws IOException {
    DemoModel.create().write(model);
    Files.writeString(out, "keep");
    lathe("rewrite", model, "--out", out, "--precision=fp16", "--rel-l2=1e-6")
        .fails(3, "nothing was written", "above the limit of 1.00e-06");
    assertThat(out).hasContent("keep");
    assertThat(lathe("rewrite", model, "--out", out, "--precision=fp16", "--no-check").out())
        .contains("Not checked against the original");
    assertThat(Model.read(out).signature().inputs()).hasSize(1);
    lathe("rewrite", model, "--out", out, "--no-check", "--shape=image=1").fails(2, "--no-check");
  }

  @Test
  void rewriteKeepsADefaultOverridableUnlessItIsFrozen() {
    writeModelWithADefault();
    lathe("rewrite", model, "--out", out).succeeds();
    assertThat(Model.read(out).signature().inputs()).map(Port::name).containsExactly("x", "w");

    assertThat(lathe("rewrite", model, "--out", out, "--freeze-initializers").succeeds().out())
        .contains("Agrees with the original");
    assertThat(Model.read(out).signature().inputs()).map(Port::name).containsExactly("x");
    assertThat(Model.read(out).onnx().graph().nodes()).map(Node::op).containsExactly("Mul");
  }

  @Test
  void aBundleKeepsADefaultOverridableUnlessItIsFrozen() {
    writeModelWithADefault();
    Path bundle = temp.resolve("bundle");
    Path plain = temp.resolve("plain.npz");
    Path both = temp.resolve("both.npz");
    Path y = temp.resolve("y.npy");
    Tensor x = Tensor.of(Shape.of(2), 1, 10);
    Npz.write(plain, Map.of("x", x));
    Npz.write(both, Map.of("x", x, "w", Tensor.of(Shape.of(2), 5, 7)));

    lathe("optimize", model, "--out", bundle, "--device=cpu", "--budget=0").succeeds();
    lathe("run", bundle, "--input", both, "--output", y).succeeds();
    assertThat(Npy.read(y).toFloats()).containsExactly(-5, -70);

    lathe("optimize", model, "--out", bundle, "--device=cpu", "--budget=0", "--freeze-initializers")
        .succeeds();
    lathe("run", bundle, "--input", plain, "--output", y).succeeds();
    assertThat(Npy.read(y).toFloats()).containsExactly(-2, -30);
    lathe("run", bundle, "--input", both, "--output", y).fails(2, "no input 'w'");
  }

  private void writeModelWithADefault() {
    GraphBuilder builder = new GraphBuilder(17);
    String x = builder.input("x", 2);
    OnnxModel built = builder.build(builder.op("Mul", x, builder.op("Neg", builder.input("w", 2))));
    Graph graph =
        built.graph().withInputs(built.graph().inputs(), Map.of("w", Tensor.of(Shape.of(2), 2, 3)));
    Model.of(ShapeInference.infer(built.withGraph(graph))).write(model);
  }
}
