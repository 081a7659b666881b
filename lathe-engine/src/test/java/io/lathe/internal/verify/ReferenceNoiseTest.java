package io.lathe.internal.verify;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.parity.Probe;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.seed.Fill;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import org.junit.jupiter.api.Test;

class ReferenceNoiseTest {
  private final GraphBuilder graph = new GraphBuilder(17);

  private record Judge(ReferenceNoise noise, Probe probe) {
    static Judge of(OnnxModel model, float... x) {
      OnnxModel typed = ShapeInference.infer(model);
      try (Plan reference = Reference.open(Model.of(typed))) {
        Probe probe = Probe.of(reference, Map.of("x", Tensor.of(Shape.of(x.length), x)));
        return new Judge(new ReferenceNoise(typed), probe);
      }
    }

    boolean accepts(Tensor answer, Precision precision, Tolerance tolerance) {
      String name = probe.outputs().keySet().iterator().next();
      return noise.compare(probe, Map.of(name, answer), precision, tolerance).passed();
    }

    boolean accepts(Tensor answer) {
      return accepts(answer, Precision.FP32, Tolerance.DEFAULT);
    }
  }

  private static Tensor sigmoids(float[] x, double shift) {
    return Fill.reals(
        DataType.FLOAT32, Shape.of(x.length), i -> 1 / (1 + Math.exp(-x[(int) i] - shift)));
  }

  @Test
  void aSigmoidNearZeroIsHeldToTheLastBitsOfOne() {
    float[] x = {-15.1f, -14.3f, -16.2f, -17.5f, -13.9f, -15.7f};
    Judge judge = Judge.of(graph.build(graph.op("Sigmoid", graph.input("x", 6))), x);
    Tolerance users = new Tolerance(OptionalDouble.of(1e-4), Optional.empty(), 0);

    assertThat(judge.accepts(sigmoids(x, 0), Precision.FP32, users)).isFalse();
    assertThat(judge.noise.describe()).isEmpty();
    assertThat(judge.accepts(sigmoids(x, 0))).isTrue();
    assertThat(judge.accepts(sigmoids(x, 1))).isFalse();
    assertThat(judge.noise.describe()).get().asString().contains("rounding noise");
  }

  @Test
  void anOutputThatIsNoiseThroughoutStillTellsSilenceFromItself() {
    float[] x = new float[400];
    for (int i = 0; i < x.length; i++) {
      x[i] = 1e5f + 500f * i;
    }
    Judge judge = Judge.of(graph.build(graph.op("Sin", graph.input("x", x.length))), x);
    Shape shape = Shape.of(x.length);

    assertThat(
            judge.accepts(
                Fill.reals(DataType.FLOAT32, shape, i -> Math.sin(Math.nextUp(x[(int) i])))))
        .isTrue();
    assertThat(judge.accepts(Tensor.zeros(DataType.FLOAT32, shape))).isFalse();
  }

  @Test
  void anOrdinaryOutputGainsNothing() {
    float[] x = {-1.1f, 0.3f, 2.2f, -0.5f, -15, 1.7f};
    Judge judge = Judge.of(graph.build(graph.op("Sigmoid", graph.input("x", 6))), x);

    assertThat(judge.accepts(sigmoids(x, 5e-4))).isFalse();
    assertThat(judge.accepts(sigmoids(x, 5e-2), Precision.FP16, Tolerance.DEFAULT)).isFalse();
  }

  @Test
  void aTieMayFallEitherWayAndNothingElseMay() {
    List<String> operands =
        List.of(graph.input("x", 6), graph.constant(Tensor.ofLongs(Shape.of(1), 4)));
    graph.add(new Node("top", "", "TopK", operands, List.of("values", "indices"), Map.of()));
    Judge judge = Judge.of(graph.build("indices"), 9, 5, Math.nextUp(5f), 3, 2.999f, 1);

    assertThat(judge.accepts(Tensor.ofLongs(Shape.of(4), 0, 2, 1, 3))).isTrue();
    assertThat(judge.accepts(Tensor.ofLongs(Shape.of(4), 0, 1, 2, 3))).isTrue();
    assertThat(judge.accepts(Tensor.ofLongs(Shape.of(4), 0, 1, 2, 4))).isFalse();
    assertThat(judge.accepts(Tensor.ofLongs(Shape.of(4), 0, 5, 2, 3))).isFalse();
  }
}
