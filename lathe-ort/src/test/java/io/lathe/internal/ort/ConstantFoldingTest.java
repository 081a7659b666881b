package io.lathe.internal.ort;

import static io.lathe.internal.ort.Sketch.assertDeclined;
import static io.lathe.internal.ort.Sketch.half;
import static io.lathe.internal.ort.Sketch.ops;
import static io.lathe.internal.ort.Sketch.with;
import static io.lathe.internal.ort.Sketch.withList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.onnx.OnnxWriter;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class ConstantFoldingTest {
  private final Sketch s = new Sketch();

  @Test
  void everyKindOfConstantNodeBecomesAnInitializer() {
    String shape = s.op("Constant", withList("value_ints", 2, 2));
    String floats =
        s.op("Constant", Map.of("value_floats", new Attribute.Reals(List.of(1f, 2f, 3f, 4f))));
    String dense = s.op("Constant", Map.of("value", new Attribute.Dense(s.uniform(0, 1, 2))));
    String real = s.op("Constant", Map.of("value_float", new Attribute.Real(3)));
    String sum = s.op("Sum", s.op("Transpose", s.op("Reshape", floats, shape)), dense, real);
    var result =
        s.rewritten(s.op("Mul", s.input(2, 2), sum), s.op("Constant", with("value_int", 7)));
    assertThat(ops(result)).containsExactly("Mul");
    assertThat(result.model().graph().initializers()).hasSize(2);
  }

  @Test
  void integerArithmeticAgreesWithTheOracle() {
    String sizes = s.longs(5, -7, 9);
    String last = s.op("Gather", sizes, s.constant(Tensor.ofLongs(Shape.of(), -1)));
    String mixed = s.op("Sub", last, s.op("Mul", sizes, s.op("Add", s.longs(2), sizes)));
    String joined =
        s.op("Concat", with("axis", 0), mixed, s.longs(), s.op("Unsqueeze", last, s.longs(0)));
    assertThat(ops(s.rewritten(s.op("Div", joined, s.longs(2))))).isEmpty();
  }

  @Test
  void largeResultsStayAsNodes() {
    String outer = s.op("Mul", s.weights(600, 1), s.weights(600));
    assertDeclined(s.rewritten(outer), "fold-constants", "would add");
    String huge = s.op("ConstantOfShape", s.longs(1 << 20, 1 << 20));
    assertDeclined(Sketch.REWRITER.rewrite(s.build(huge)), "fold-constants", "would add");
  }

  @Test
  void manyModestResultsShareOneAllowance() {
    String y = s.input(100, 100);
    for (int i = 0; i < 40; i++) {
      y = s.op("Add", y, s.op("Expand", s.scalar(i), s.longs(100, 100)));
    }
    assertThat(OnnxWriter.toBytes(s.rewritten(y).model()).length).isBetween(200_000, 300_000);
  }

  @Test
  void aLargeWeightIsTransposedUnlessTheOriginalMustStay() {
    String w = s.weights(400, 400);
    String x = s.input(1, 400);
    String y = s.op("MatMul", x, s.op("Transpose", w));
    assertThat(ops(s.rewritten(y))).containsExactly("MatMul");
    assertDeclined(s.rewritten(s.op("MatMul", y, w)), "fold-constants", "would add");
  }

  @Test
  void quantizedWeightsKeepTheirDequantizeLinear() {
    Tensor bytes = Tensor.zeros(DataType.INT8, Shape.of(4, 4));
    bytes.data().fill((byte) 3);
    String w = s.op("DequantizeLinear", s.constant(bytes), s.scalar(0.1f));
    var result = s.rewritten(s.op("Add", s.op("MatMul", s.input(2, 4), w), s.weights(4)));
    assertThat(ops(result)).containsExactly("DequantizeLinear", "MatMul", "Add");
  }

  @Test
  void aFloat16StepThatOverflowsStays() {
    String big = s.constant(half(Tensor.of(Shape.of(1), 1000)));
    String y = s.op("Sqrt", s.op("Mul", big, big));
    assertDeclined(s.rewritten(y), "fold-constants", "float16");
  }

  @Test
  void aNodeThatFailsIsLeftToFailWhenItRuns() {
    OnnxModel model = s.build(s.op("Gather", s.longs(1, 2), s.longs(2)));
    assertDeclined(Sketch.REWRITER.rewrite(model), "fold-constants", "out of data bounds");
  }

  @Test
  void shapeFoldsOnlyTheAxesThatAreFixed() {
    String x = s.batchInput(2, 3, 4, 5);
    String target =
        s.op("Concat", with("axis", 0), s.longs(-1), s.op("Shape", with("start", 2), x));
    assertThat(ops(s.rewritten(s.op("Reshape", x, target)))).containsExactly("Reshape");
    String[] open = {s.op("Shape", with("end", -1), x), s.op("Size", x)};
    assertThat(ops(s.rewritten(open))).containsExactly("Shape", "Size");
    assertThat(ops(s.specialized(open))).isEmpty();
    assertThat(ops(s.rewritten(s.op("Shape", with("start", 9), x)))).isEmpty();
  }

  @Test
  void aRangeUpToAVectorOfOneStillLoads() {
    String limit = s.op("Abs", s.op("Shape", s.batchInput(5)));
    String start = s.constant(Tensor.ofLongs(Shape.of(), 1));
    assertThat(ops(s.specialized(s.op("Range", start, limit, start)))).isEmpty();
  }

  @Test
  void shapesLeftInTheFileByAnotherBatchAreNotBelieved() {
    String relu = s.op("Relu", s.batchInput(3, 4));
    OnnxModel model = s.build(s.op("Shape", relu));
    Map<String, TensorType> types = new HashMap<>(model.graph().types());
    types.put(relu, TensorType.of(DataType.FLOAT32, Shape.of(1, 4)));
    OnnxModel stale = model.withGraph(model.graph().withTypes(types));
    Sketch.assertAgree(
        Sketch.run(Sketch.REWRITER.rewrite(stale).model(), s.samples()),
        Sketch.run(model, s.samples()));
  }

  @Test
  void anOverridableInitializerIsFrozenOnlyOnRequest() {
    String x = s.input(2, 4);
    String y = s.op("Mul", x, s.op("Exp", s.overridable(4)));
    assertThat(ops(s.rewritten(y))).containsExactly("Exp", "Mul");
    assertThat(ops(s.specialized(y))).containsExactly("Exp", "Mul");
    var frozen = Sketch.REWRITER.specialize(s.build(y), Map.of());
    assertThat(ops(frozen)).containsExactly("Mul");
    Map<String, Tensor> inputs = Map.of(x, s.samples().get(x));
    Sketch.assertAgree(Sketch.run(frozen.model(), inputs), Sketch.run(s.build(y), inputs));
  }

  @Test
  void fixShapesKeepsTheUsersLayers() {
    String x = s.batchInput(2, 3, 4, 4);
    String y = s.batchNorm(s.op("Identity", s.op("Conv", x, s.weights(3, 3, 1, 1))), 3);
    var result =
        Sketch.REWRITER.fixShapes(s.build(s.op("Reshape", y, s.op("Shape", x))), s.shapes());
    assertThat(ops(result)).containsExactly("Conv", "BatchNormalization");
  }

  @Test
  void shapesThatTheModelDoesNotAllowAreNamed() {
    OnnxModel model = s.build(s.op("Relu", s.batchInput(2, 4)));
    Map.of(
            Map.of("x0", Shape.of(2, 5)), "float32[2,5]",
            Map.of("image", Shape.of(2, 4)), "no input 'image'",
            Map.<String, Shape>of(), "needs a shape")
        .forEach(
            (shapes, message) ->
                assertThatThrownBy(() -> Sketch.REWRITER.specialize(model, shapes))
                    .isInstanceOf(BadInputException.class)
                    .hasMessageContaining(message));
  }

  @Test
  void deepShapeArithmeticCostsNoMoreEvaluationsThanOneLayer() {
    String y = s.batchInput(4, 6);
    for (int layer = 0; layer < 1000; layer++) {
      String swapped = s.op("Gather", s.op("Shape", y), s.longs(1, 0));
      y = s.op("Reshape", s.op("Neg", y), s.op("Abs", swapped));
    }
    AtomicInteger evaluations = new AtomicInteger();
    Rewriter counting =
        new Rewriter(
            model -> {
              evaluations.incrementAndGet();
              return new OrtEvaluator().evaluate(model);
            });
    var result = counting.specialize(s.build(y), s.shapes());
    assertThat(ops(result)).hasSize(2000).containsOnly("Neg", "Reshape");
    assertThat(evaluations).hasValue(2);
  }
}
