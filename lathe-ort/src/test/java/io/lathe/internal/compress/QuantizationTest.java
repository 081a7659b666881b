package io.lathe.internal.compress;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ort.Fallback;
import io.lathe.internal.ort.Reference;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class QuantizationTest {
  private static double error(OnnxModel original, OnnxModel changed, Map<String, Tensor> call) {
    try (Plan reference = Reference.open(Model.of(original));
        Tensors wanted = reference.run(call);
        Fallback optimized = new Fallback(Model.of(changed))) {
      String name = original.graph().outputs().getFirst();
      float[] want = wanted.get(name).toFloats();
      float[] got = Tensors.of(optimized.run(call)).get(name).toFloats();
      double errors = 0;
      double squares = 0;
      for (int i = 0; i < want.length; i++) {
        errors += Math.pow(got[i] - want[i], 2);
        squares += Math.pow(want[i], 2);
      }
      return Math.sqrt(errors / squares);
    }
  }

  @Test
  void eachMethodIsCloseAndExactWithAllLayersWide() {
    for (int opset : new int[] {11, 17}) {
      for (Scheme.Method method : Scheme.Method.values()) {
        SeededNetworks networks = new SeededNetworks(opset);
        OnnxModel model = networks.cnn();
        Quantization ready =
            Scheme.of(method).prepare(model, networks.calls(16, 1, 4, 8, 8), Progress.NONE);
        Map<String, Tensor> call = networks.calls(1, 1, 4, 8, 8).getFirst();
        assertThat(ready.layers()).hasSize(method == Scheme.Method.DYNAMIC ? 2 : 6);
        assertThat(error(model, ready.build(Set.of()), call))
            .as("%s in opset %s", method, opset)
            .isBetween(1e-4, method == Scheme.Method.WEIGHTS_INT4 ? 0.2 : 0.05);
        assertThat(ready.build(Set.copyOf(ready.layers())).graph().nodes())
            .isEqualTo(model.graph().nodes());
      }
    }
  }

  /**
   * Equal weights on the largest input overflow 16 bits in every pair, unless they are kept apart.
   */
  @Test
  void noTwoWeightsOfAChannelCanSaturate() {
    for (Scheme.Method method : List.of(Scheme.Method.STATIC, Scheme.Method.DYNAMIC)) {
      SeededNetworks networks = new SeededNetworks(17);
      float[] weights = networks.noise(0.001, 64, 16).toFloats();
      for (int i = 0; i < weights.length; i++) {
        weights[i] += i % 2 == 0 ? 1 : -1;
      }
      String x = networks.graph.input("x", 4, 64);
      String w = networks.graph.constant(Tensor.of(Shape.of(64, 16), weights));
      OnnxModel model = networks.finish(networks.graph.op("MatMul", x, w));
      float[] ones = new float[4 * 64];
      Arrays.fill(ones, 1);
      Map<String, Tensor> call = Map.of("x", Tensor.of(Shape.of(4, 64), ones));

      OnnxModel result =
          Scheme.of(method).prepare(model, List.of(call), Progress.NONE).build(Set.of());

      assertThat(error(model, result, call)).isLessThan(0.01);
      long[] steps =
          Objects.requireNonNull(result.graph().initializers().get(w + "_quantized")).toLongs();
      assertThat(LongStream.of(steps).map(Math::abs).max().orElseThrow()).isEqualTo(64);
    }
  }

  /** One scale for the middle layer's weights would round all of its useful channels to zero. */
  @Test
  void aWideLayerBetweenQuantizedOnesKeepsItsFloatWeights() {
    SeededNetworks networks = new SeededNetworks(17);
    GraphBuilder graph = networks.graph;
    float[] filter = networks.noise(0.3, 8, 8, 1, 1).toFloats();
    Arrays.fill(filter, 0, 8, -1000);
    String first = graph.op("Relu", networks.conv(graph.input("x", 1, 4, 8, 8), 4, 8, 1));
    String middle =
        graph.op("Conv", first, graph.constant(Tensor.of(Shape.of(8, 8, 1, 1), filter)));
    OnnxModel model = networks.finish(networks.conv(graph.op("Relu", middle), 8, 8, 1));
    List<Map<String, Tensor>> calls = networks.calls(8, 1, 4, 8, 8);
    Quantization ready = Quantization.calibrated(model, calls, Progress.NONE);

    assertThat(error(model, ready.build(Set.of(ready.layers().get(1))), calls.getFirst()))
        .isLessThan(0.05);
  }

  @Test
  void theRepairFindsClippingThatOnlyHeldOutCallsShow() {
    SeededNetworks n = new SeededNetworks(17);
    // On calibration calls the second product errs more, as the cube has long tails.
    String clips = n.graph.op("MatMul", n.graph.input("a", 32, 16), n.weights(1, 16, 8));
    String b = n.graph.input("b", 32, 16);
    String cube = n.graph.op("Mul", b, n.graph.op("Mul", b, b));
    OnnxModel model = n.finish(clips, n.graph.op("MatMul", cube, n.weights(1, 16, 8)));
    Tensor same = n.noise(1, 32, 16);
    List<Map<String, Tensor>> calls = new ArrayList<>();
    for (int i = 0; i < 10; i++) {
      calls.add(Map.of("a", n.noise(i == 9 ? 4 : 1, 32, 16), "b", same));
    }

    Compressor.Outcome outcome =
        new Compressor(Scheme.of(Scheme.Method.STATIC), ErrorBudget.ofError(0.1, 0), Progress.NONE)
            .compress(Model.of(model), model, calls.subList(0, 4), calls.subList(4, 10));

    assertThat(outcome.unrepaired().error()).isGreaterThan(0.2);
    assertThat(outcome.wide()).containsExactly(model.graph().nodes().getFirst().name());
  }

  @Test
  void aDeadChannelKeepsItsBias() {
    SeededNetworks networks = new SeededNetworks(17);
    GraphBuilder graph = networks.graph;
    String x = graph.input("x", 1, 4, 8, 8);
    OnnxModel model =
        networks.finish(
            graph.op("Conv", x, networks.weights(1e-12, 8, 4, 1, 1), networks.weights(1, 8)));
    List<Map<String, Tensor>> calls = networks.calls(2, 1, 4, 8, 8);
    OnnxModel result = Quantization.calibrated(model, calls, Progress.NONE).build(Set.of());

    assertThat(error(model, result, calls.getFirst())).isLessThan(0.02);
  }

  @Test
  void smoothingRescuesChannelsThatAnOutlierWouldDrown() {
    SeededNetworks networks = new SeededNetworks(17);
    GraphBuilder graph = networks.graph;
    float[] gains = new float[64];
    Arrays.fill(gains, 1);
    gains[5] = 200;
    float[] weights = networks.noise(1, 64, 32).toFloats();
    Arrays.fill(weights, 5 * 32, 6 * 32, 0.005f);
    String loud =
        graph.op("Mul", graph.input("x", 16, 64), graph.constant(Tensor.of(Shape.of(64), gains)));
    OnnxModel model =
        networks.finish(
            graph.op("MatMul", loud, graph.constant(Tensor.of(Shape.of(64, 32), weights))));
    Scheme dynamic = Scheme.of(Scheme.Method.DYNAMIC);
    Map<String, Tensor> call = networks.calls(1, 16, 64).getFirst();

    OnnxModel plain = dynamic.prepare(model, List.of(), Progress.NONE).build(Set.of());
    OnnxModel smoothed =
        dynamic.prepare(model, networks.calls(4, 16, 64), Progress.NONE).build(Set.of());

    assertThat(error(model, plain, call)).isGreaterThan(0.3);
    assertThat(error(model, smoothed, call)).isLessThan(0.05);
  }

  @Test
  void anEmbeddingIsStoredAsBytes() {
    SeededNetworks networks = new SeededNetworks(17);
    String ids = networks.graph.input("ids", TensorType.of(DataType.INT64, Shape.of(1, 3)));
    String table = networks.weights(1, 512, 32);
    OnnxModel model = networks.finish(networks.graph.op("Gather", table, ids));
    OnnxModel result =
        Scheme.of(Scheme.Method.DYNAMIC).prepare(model, List.of(), Progress.NONE).build(Set.of());

    assertThat(result.graph().initializers()).doesNotContainKey(table);
    assertThat(error(model, result, Map.of("ids", Tensor.ofLongs(Shape.of(1, 3), 0, 511, -2))))
        .isBetween(1e-4, 0.01);
  }

  @Test
  void eachRuleChoosesItsRange() {
    float[] values = new SeededNetworks(17).noise(1, 1_000_000).toFloats();
    values[0] = 100;
    ActivationHistogram histogram = new ActivationHistogram(-6, 100);
    histogram.add(values);

    assertThat(histogram.grid(new RangeRule.MinMax()).high()).isBetween(99.5, 100.5);
    // A normal distribution has a thousandth of its mass beyond 3.09.
    QuantizationGrid percentile = histogram.grid(new RangeRule.Percentile(99.9));
    assertThat(percentile.high()).isBetween(3.0, 3.2);
    assertThat(percentile.low()).isBetween(-3.2, -3.0);
    // (100 - h)² + 10⁶ ((h + 4) / 255)² / 12 is least at 41.
    assertThat(histogram.grid(new RangeRule.Mse()).high()).isBetween(37.0, 45.0);
  }

  @Test
  void aNanBreaksEveryBudget() {
    Fidelity.Tally tally = new Fidelity.Tally();
    tally.add(
        Map.of("y", Tensor.of(Shape.of(2), 1, 2)),
        Map.of("y", Tensor.of(Shape.of(2), Float.NaN, 2)));
    OptionalDouble none = OptionalDouble.empty();

    assertThat(new ErrorBudget(none, none, none, 0).breach(tally.total())).isPresent();
  }
}
