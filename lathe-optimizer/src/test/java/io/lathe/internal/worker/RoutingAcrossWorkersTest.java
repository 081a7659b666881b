package io.lathe.internal.worker;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.Decision;
import io.lathe.Workload;
import io.lathe.internal.bundle.Manifest;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.routing.RoutingProvider;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Cases that differ in shape, in the types in their files and in an optional input, end to end. */
class RoutingAcrossWorkersTest {
  @TempDir Path temp;

  /** Gives {@code x * scale}, where the scale is 2 unless a call gives it. */
  private static Model scaling() {
    GraphBuilder builder = new GraphBuilder(17);
    String x = builder.input("x", TensorType.of(DataType.FLOAT32, List.of(new Dim.Symbol("n"))));
    OnnxModel model = builder.build(builder.op("Mul", x, builder.input("scale", 1)));
    Graph graph =
        model
            .graph()
            .withInputs(model.graph().inputs(), Map.of("scale", Tensor.of(Shape.of(1), 2)));
    return Model.of(ShapeInference.infer(model.withGraph(graph)));
  }

  private static void isRight(Plan plan) {
    Tensor pair = Tensor.of(Shape.of(2), 1, 3);
    assertThat(answer(plan, Map.of("x", pair))).containsExactly(2, 6);
    assertThat(answer(plan, Map.of("x", pair, "scale", Tensor.of(Shape.of(1), 5))))
        .containsExactly(5, 15);
    assertThat(answer(plan, Map.of("x", Tensor.of(Shape.of(3), 1, 2, 3)))).containsExactly(2, 4, 6);
  }

  private static float[] answer(Plan plan, Map<String, Tensor> inputs) {
    try (Tensors outputs = plan.run(inputs)) {
      return outputs.asMap().firstEntry().getValue().toFloats();
    }
  }

  @Test
  void theWinnerComesHomeAndSaves() throws IOException {
    Tensor doubles = Tensor.zeros(DataType.FLOAT64, Shape.of(2));
    doubles.data().copyFrom(MemorySegment.ofArray(new double[] {0.5, -4}));
    Npz.write(temp.resolve("plain.npz"), Map.of("x", doubles));
    Npz.write(
        temp.resolve("scaled.npz"),
        Map.of("x", Tensor.of(Shape.of(2), 7, -1), "scale", Tensor.of(Shape.of(1), 3)));
    String workload =
        """
        cases:
          - {name: plain, weight: 1, inputs: plain.npz}
          - {name: scaled, weight: 1, inputs: scaled.npz}
          - {name: long, weight: 0, shapes: {x: 100, scale: 1}}
        """;
    ProviderFixture field =
        new ProviderFixture(temp).add(new Twin.A(), "slow=2").add(new Twin.B(), "slow=1");
    field.builder.device(Device.CPU);
    Path bundle = temp.resolve("bundle");
    try (Decision decision =
        field.optimize(scaling(), Workload.read(Files.writeString(temp.resolve("w"), workload)))) {
      assertThat(decision.selected()).as(decision.reason()).isEqualTo("routing");
      assertThat(
              ProviderFixture.row(decision, "routing")
                  .at("/configuration/plan for {x=[2]}")
                  .asText())
          .isEqualTo("A");
      assertThat(ProviderFixture.row(decision, "B").get("parity").findValuesAsText("case"))
          .containsOnly("plain", "scaled", "long");
      isRight(decision.plan());
      decision.saveBundle(bundle);
    }
    try (Plan plan =
        new RoutingProvider(List.of(new Twin.A(), new Twin.B()))
            .open(bundle.resolve(Manifest.read(bundle).plan()), Progress.NONE)) {
      isRight(plan);
    }
  }
}
