package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.lathe;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lathe.bundle.Bundle;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.report.ReportSchema;
import io.lathe.internal.testing.QuickDecisions;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@QuickDecisions
class IgnorePaddingTest {
  private static final TensorType TOKENS =
      TensorType.of(DataType.INT64, List.of(new Dim.Symbol("batch"), new Dim.Symbol("length")));

  @TempDir Path temp;

  private CommandResult optimize(List<String> inputs, String option) {
    GraphBuilder graph = new GraphBuilder(17);
    inputs.forEach(input -> graph.input(input, TOKENS));
    String table = graph.constant(Tensor.of(Shape.of(3, 2), 1, 2, 3, 4, 5, 6));
    Path model = temp.resolve("tagger.onnx");
    Model.of(ShapeInference.infer(graph.build(graph.op("Gather", table, "ids")))).write(model);
    return lathe(
        "optimize",
        model,
        "--out",
        temp.resolve("out"),
        "--cache",
        temp.resolve("cache"),
        "--device=cpu",
        "--budget=0",
        option);
  }

  private JsonNode report() throws IOException {
    return new ObjectMapper().readTree(temp.resolve("out/report.json").toFile());
  }

  @Test
  void aBundleGivesZerosForPaddedTokensAndPassesItsChecks() throws IOException {
    Path file = Files.writeString(temp.resolve("w.yaml"), "cases: [{}]\npadding: ignored");
    for (boolean cached : List.of(false, true)) {
      optimize(List.of("ids", "attention_mask"), "--workload=" + file).succeeds();

      assertThat(report().get("cache_hit").asBoolean()).isEqualTo(cached);
      assertThat(report().get("model").asText()).isEqualTo("tagger.onnx");
      assertThat(report().at("/policy/padding/mask").asText()).isEqualTo("attention_mask");
      assertThat(ReportSchema.violations(report())).isEmpty();
      lathe("verify", temp.resolve("out")).succeeds();
    }
    Map<String, Tensor> call =
        Map.of(
            "ids", Tensor.ofLongs(Shape.of(2, 2), 0, 1, 2, 1),
            "attention_mask", Tensor.ofLongs(Shape.of(2, 2), 1, 0, 0, 1));
    try (Plan plan = Bundle.open(temp.resolve("out"));
        Tensors outputs = plan.run(call)) {
      assertThat(outputs.get("Gather_0_out").toFloats()).containsExactly(1, 2, 0, 0, 0, 0, 3, 4);
    }
  }

  @Test
  void aModelWithoutAMaskIsRefused() {
    optimize(List.of("ids"), "--ignore-padding").fails(2, "no input is a mask", "[ids]");
  }
}
