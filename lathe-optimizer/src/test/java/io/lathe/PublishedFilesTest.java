package io.lathe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.bundle.Bundle;
import io.lathe.error.BadInputException;
import io.lathe.error.NoPlanException;
import io.lathe.internal.check.BundleOpener;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.noise.SeededNoise;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.seed.Fill;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.assertj.core.data.Offset;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Models that the reference cannot judge as they are written. */
class PublishedFilesTest {
  private static final int COUNT = 1 << 16;

  private static Decision optimize(Model model, Map<String, Tensor> sample) {
    return Optimizer.builder()
        .device(Device.CPU)
        .workers(false)
        .budget(Duration.ZERO)
        .build()
        .optimize(model, Workload.of(sample));
  }

  private static Model model(GraphBuilder graph, String... outputs) {
    return Model.of(ShapeInference.infer(graph.build(outputs)));
  }

  private static Map<String, Attribute> to(DataType type) {
    return Map.of("to", new Attribute.Int(type.onnxCode()));
  }

  private static float[] first(Plan plan, Map<String, Tensor> inputs) {
    try (Tensors outputs = plan.run(inputs)) {
      return outputs.asMap().values().iterator().next().toFloats();
    }
  }

  private static Map<String, Tensor> call(float... x) {
    return Map.of("x", Tensor.of(Shape.of(x.length), x));
  }

  @Test
  void aRandomModelIsVerifiedAndEachCallDrawsAfresh(@TempDir Path folder) {
    GraphBuilder graph = new GraphBuilder(17);
    String x = graph.input("x", 3);
    Model model = model(graph, graph.op("Add", x, graph.op("RandomNormalLike", x)));
    Map<String, Tensor> plain = call(1, 2, 3);
    Map<String, Tensor> seeded = new HashMap<>(plain);
    seeded.put("lathe_seed", Tensor.ofLongs(Shape.of(), -7));

    try (Decision decision = optimize(model, plain)) {
      decision.saveBundle(folder);
      assertThat(BundleOpener.verify(folder, OpenOptions.defaults()).verdict().passed()).isTrue();
      try (Plan opened = Bundle.open(folder)) {
        assertThat(opened.signature()).isEqualTo(Bundle.describe(folder).signature());
        assertThat(first(opened, plain)).isNotEqualTo(first(opened, plain));
        assertThat(first(decision.plan(), plain)).isNotEqualTo(first(decision.plan(), plain));
        assertThat(first(opened, seeded)).isEqualTo(first(decision.plan(), seeded));
      }
    }
  }

  @Test
  void seededNoiseHasTheOperatorsDistributionsAndNoCorrelation() {
    GraphBuilder graph = new GraphBuilder(22);
    String x = graph.input("x", COUNT);
    Map<String, Attribute> normal =
        Map.of("mean", new Attribute.Real(3), "scale", new Attribute.Real(2));
    Map<String, Attribute> uniform =
        Map.of("low", new Attribute.Real(-1), "shape", Attribute.ints(COUNT));
    List<String> outputs =
        List.of(
            graph.op("RandomNormalLike", normal, x),
            graph.op("RandomUniform", uniform),
            graph.op("Bernoulli", x));
    Model model = SeededNoise.in(model(graph, outputs.toArray(String[]::new)));
    Tensor quarters = Fill.reals(DataType.FLOAT32, Shape.of(COUNT), _ -> 0.25);
    double[] means = {3, 0, 0.25};
    double[] deviations = {2, Math.sqrt(1 / 3.0), Math.sqrt(3) / 4};
    List<double[]> streams = new ArrayList<>();
    for (long seed = 0; seed < 3; seed++) {
      Map<String, Tensor> drawn =
          Reference.values(
              model.onnx(), SeededNoise.complete(Map.of("x", quarters), model.signature(), seed));
      for (int i = 0; i < outputs.size(); i++) {
        Tensor values = Objects.requireNonNull(drawn.get(outputs.get(i)));
        int kind = i;
        streams.add(
            IntStream.range(0, COUNT)
                .mapToDouble(k -> (values.getDouble(k) - means[kind]) / deviations[kind])
                .toArray());
      }
    }

    // Five standard errors.
    Offset<Double> chance = Offset.offset(5 / Math.sqrt(COUNT));
    for (int a = 0; a < streams.size(); a++) {
      assertThat(DoubleStream.of(streams.get(a)).average().orElseThrow()).isCloseTo(0, chance);
      for (int b = 0; b < streams.size(); b++) {
        for (int lag = 0; lag < 3; lag++) {
          assertThat(correlation(streams.get(a), streams.get(b), lag))
              .isCloseTo(a == b && lag == 0 ? 1 : 0, chance);
        }
      }
    }
  }

  private static double correlation(double[] a, double[] b, int lag) {
    return IntStream.range(0, COUNT).mapToDouble(i -> a[i] * b[(i + lag) % COUNT]).sum() / COUNT;
  }

  @Test
  void noiseThatCannotBeSharedIsNamedAsTheCause() {
    GraphBuilder graph = new GraphBuilder(10);
    Model model = model(graph, graph.op("RandomNormalLike", graph.input("x", 3)));

    assertThatThrownBy(() -> optimize(model, call(1, 2, 3)))
        .isInstanceOf(NoPlanException.class)
        .hasMessageContainingAll("are random", "from opset 11");
  }

  @Test
  void aModelInBfloat16IsWidenedAndKeepsItsSignature() {
    GraphBuilder graph = new GraphBuilder(17);
    String x = graph.input("x", TensorType.of(DataType.BFLOAT16, Shape.of(2)));
    String weights =
        graph.constant(Fill.reals(DataType.BFLOAT16, Shape.of(2, 2), i -> 0.5 + (double) i));
    Model model = model(graph, graph.op("MatMul", x, weights), x);
    Map<String, Tensor> sample =
        Map.of("x", Fill.reals(DataType.BFLOAT16, Shape.of(2), i -> 1 + (double) i));

    try (Decision decision = optimize(model, sample)) {
      assertThat(decision.plan().signature()).isEqualTo(model.signature());
      assertThat(first(decision.plan(), sample)).containsExactly(5.5f, 8.5f);
    }
  }

  @Test
  void aModelThatOnlyRoundsToBfloat16StillDoes() {
    GraphBuilder graph = new GraphBuilder(17);
    String narrow = graph.op("Cast", to(DataType.BFLOAT16), graph.input("x", 2));

    try (Plan reference =
        Reference.open(model(graph, graph.op("Cast", to(DataType.FLOAT32), narrow)))) {
      assertThat(first(reference, call(257, 3))).containsExactly(256, 3);
    }
  }

  @Test
  void anOpsetThatIsTooNewGetsTheRemedy() {
    GraphBuilder graph = new GraphBuilder(99);
    Model model = model(graph, graph.op("Relu", graph.input("x", 1)));

    assertThatThrownBy(() -> optimize(model, call(1)))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("uses opset 99", "export it again with opset");
  }
}
