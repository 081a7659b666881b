package io.lathe.internal.portable;

import static io.lathe.internal.portable.Draft.WIDTH;
import static io.lathe.tensor.DataType.BOOL;
import static io.lathe.tensor.DataType.FLOAT16;
import static io.lathe.tensor.DataType.FLOAT32;
import static io.lathe.tensor.DataType.INT64;
import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.precision.HalfPrecision;
import io.lathe.internal.precision.HalfPrecision.Summary;
import io.lathe.model.Model;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

/** Each kind of fault sits between products, so that FP16 is on both sides of it. */
class HalfPrecisionTest {
  private static final float[] MASKS = {-1e4f, -65504, -1e9f, -Float.MAX_VALUE};

  private Draft d = new Draft(17, 1);

  @Test
  void aChainNeedsOneCastAtEachEndAndHalfTheWeights() {
    Summary summary = d.converted(d.linear(d.op("Relu", d.linear(d.x(1)))));
    assertThat(summary.fp32Nodes()).isEmpty();
    assertThat(summary.castsAdded()).isEqualTo(2);
    assertThat(summary.weightBytesAfter() * 2).isEqualTo(summary.weightBytesBefore());
  }

  @Test
  void aLongGemmLosesNothingToItsSum() {
    String weight = d.graph.constant(d.noise(0.01, 16, 25_088));
    String x = d.input("x", d.noise(1, 1, 25_088));
    Summary summary =
        d.converted(d.graph.op("Gemm", Map.of("transB", new Attribute.Int(1)), x, weight));
    assertThat(summary.weightBytesAfter() * 2).isEqualTo(summary.weightBytesBefore());
  }

  @Test
  void aGemmKeepsTheMeaningOfEachAttribute() {
    for (int bits = 0; bits < 32; bits++) {
      d = new Draft(17, bits);
      Map<String, Attribute> attributes =
          Map.of(
              "transA", new Attribute.Int(bits & 1),
              "transB", new Attribute.Int((bits >> 1) & 1),
              "alpha", new Attribute.Real((bits & 4) == 0 ? 1 : 0.5f),
              "beta", new Attribute.Real((bits & 8) == 0 ? 1 : -2));
      String weight = d.graph.constant(d.noise(1, WIDTH, WIDTH));
      String bias = (bits & 16) == 0 ? "" : d.graph.constant(d.noise(1, WIDTH));
      String y = d.graph.op("Gemm", attributes, d.linear(d.x(1)), weight, bias);
      assertThat(d.converted(y, d.op("MatMul", y, weight)).fp16Nodes()).isGreaterThan(2);
    }
  }

  @Test
  void whatWouldGainNothingIsLeftAlone() {
    Summary summary = d.converted(d.op("Relu", d.op("Add", d.x(1e6), d.x(1))));
    assertThat(summary.fp16Nodes()).isZero();
    assertThat(summary.castsAdded()).isZero();
  }

  @Test
  void masksSurviveHoweverTheyAreApplied() {
    List<BinaryOperator<String>> ways =
        List.of(
            (scores, low) -> d.op("Add", scores, d.op("Mul", hidden(), low)),
            (scores, low) -> d.op("Where", d.cast(d.mask(), BOOL), scores, low),
            (scores, low) -> {
              String bias = d.op("Where", d.cast(d.mask(), BOOL), d.scalar(0), low);
              String sum = d.op("Max", d.op("Add", bias, scores), low);
              return d.op("Reshape", d.op("Transpose", sum), d.longs(WIDTH, WIDTH));
            });
    for (float low : MASKS) {
      for (BinaryOperator<String> way : ways) {
        d = new Draft(17, 2);
        String masked = way.apply(d.linear(d.x(1)), d.scalar(low));
        assertThat(d.converted(d.linear(d.op("Softmax", masked))).fp16Nodes()).isEqualTo(2);
      }
    }
  }

  private String hidden() {
    return d.op("Sub", d.scalar(1), d.cast(d.mask(), FLOAT32));
  }

  @Test
  void aMaskSurvivesAsAnAttributeOrAnInput() {
    Attribute low = new Attribute.Dense(Tensor.of(Shape.of(1), -1e9f));
    String filled = d.graph.op("ConstantOfShape", Map.of("value", low), d.longs(WIDTH, WIDTH));
    String first = d.op("Softmax", d.op("Add", d.linear(d.x(1)), filled));
    String given = d.input("bias_mask", Tensor.of(Shape.of(1), -1e30f));
    String second = d.op("Softmax", d.op("Transpose", d.op("Add", d.linear(first), given)));
    assertThat(d.converted(first, d.linear(second)).fp16Nodes()).isEqualTo(3);
  }

  @Test
  void aSoftmaxThatIsSpeltOutStaysInFp32() {
    String exp = d.op("Exp", d.op("Add", d.linear(d.x(1)), d.scalar(20)));
    String weights = d.op("Div", exp, d.op("ReduceSum", exp, d.longs(-1)));
    assertThat(d.converted(d.linear(weights)).fp32Nodes()).hasSize(3);
  }

  @Test
  void normsKeepTheirSquaresInEverySpelling() {
    List<UnaryOperator<String>> squares =
        List.of(
            x -> d.op("Pow", x, d.scalar(2)),
            x -> d.op("Mul", x, x),
            x -> d.op("Mul", x, d.op("Identity", x)));
    List<BinaryOperator<String>> divisions =
        List.of(
            (x, v) -> d.op("Div", x, d.op("Sqrt", v)),
            (x, v) -> d.op("Mul", x, d.op("Reciprocal", d.op("Sqrt", v))),
            (x, v) -> d.op("Mul", d.op("Div", d.scalar(1), d.op("Sqrt", v)), x),
            (x, v) -> d.op("Mul", x, d.op("Pow", v, d.scalar(-0.5f))));
    for (double size : new double[] {1e3, 1e-3, 0}) {
      for (UnaryOperator<String> square : squares) {
        for (BinaryOperator<String> division : divisions) {
          d = new Draft(17, 3);
          String x = d.linear(d.x(size));
          String variance = d.op("Add", d.rowMean(square.apply(x)), d.scalar(1e-12f));
          String y = d.linear(division.apply(x, variance));
          assertThat(d.converted(y).fp32Nodes()).doesNotContainKey(y.replace("_out", ""));
        }
      }
    }
  }

  @Test
  void singleNormsAndReductionsComputeInFp32() {
    String scale = d.graph.constant(d.noise(1, WIDTH));
    String normed = d.op("LayerNormalization", d.linear(d.x(1e3)), scale);
    String sum = d.op("ReduceSumSquare", d.linear(d.x(1e3)));
    assertThat(d.converted(d.linear(normed), sum).fp32Nodes().values())
        .containsExactlyInAnyOrder("norm", "reduction");
  }

  @Test
  void anEpsilonStillGuardsAZero() {
    String zeros = d.op("Relu", d.linear(d.x(1)));
    String log = d.op("Log", d.op("Add", zeros, d.scalar(1e-10f)));
    String ratio = d.op("Div", zeros, d.op("Clip", zeros, d.scalar(1e-9f)));
    // Only the two last products: the first leads to the logarithm.
    assertThat(d.converted(d.linear(ratio), d.linear(log)).fp16Nodes()).isEqualTo(2);
  }

  @Test
  void whatAConstantScalesOutOfRangeStaysInFp32() {
    for (float scale : new float[] {1e-9f, 1e-4f, 5e3f, 1e9f}) {
      d = new Draft(17, 4);
      String x = d.linear(d.x(scale < 1 ? 1e-2 : 1e2));
      String scaled = d.linear(d.op("Mul", x, d.scalar(scale)));
      String weighted = d.op("MatMul", d.x(1), d.graph.constant(d.noise(scale, WIDTH, WIDTH)));
      assertThat(d.converted(scaled, weighted).fp16Nodes()).isPositive();
    }
  }

  @Test
  void shapesThatAreComputedInFloatsAreExact() {
    for (int opset : new int[] {11, 13, 19}) {
      d = new Draft(opset, 5);
      String x = d.linear(d.input("x", d.noise(1, 10, WIDTH)));
      String sizes = d.cast(d.op("Shape", x), FLOAT32);
      String stretch = d.graph.constant(Tensor.of(Shape.of(2, 2), 204.9f, 0, 0, 0.125f));
      String shape = d.cast(d.op("Floor", d.op("MatMul", sizes, stretch)), INT64);
      String scales = d.graph.constant(Tensor.of(Shape.of(2), 2.1001f, 1));
      String roi = d.graph.constant(Tensor.of(Shape.of(0)));
      Summary summary =
          d.converted(d.op("ConstantOfShape", shape), d.linear(d.op("Resize", x, roi, scales)));
      assertThat(summary.fp16Nodes()).isEqualTo(3);
    }
  }

  @Test
  void positionsKeepTheirDigits() {
    String positions = d.input("position", Tensor.ofLongs(Shape.of(2, 1), 4097, 30001));
    String frequencies = d.graph.constant(d.noise(1, 1, WIDTH));
    String angles = d.op("MatMul", d.cast(positions, FLOAT32), frequencies);
    assertThat(d.converted(d.linear(d.op("Sin", angles))).fp16Nodes()).isEqualTo(1);
  }

  @Test
  void whatLeadsToABrittleOperatorIsExactIfItIsShallow() {
    for (String brittle : List.of("Sin", "Log", "Floor", "Sign")) {
      d = new Draft(17, 7);
      String shallow = d.op("Abs", d.linear(d.op("Relu", d.linear(d.x(1)))));
      assertThat(d.converted(d.linear(d.op(brittle, shallow))).fp16Nodes())
          .as(brittle)
          .isLessThan(2);
    }
    d = new Draft(17, 7);
    String deep = d.linear(d.linear(d.linear(d.linear(d.x(1)))));
    assertThat(d.converted(d.op("Sin", d.op("Neg", deep))).fp32Nodes()).hasSize(2);
  }

  @Test
  void aSumOfOpenLengthStaysWide() {
    List<Dim> dims = List.of(new Dim.Symbol("length"), new Dim.Fixed(WIDTH));
    GraphBuilder graph = new GraphBuilder(17);
    String x = graph.input("x", TensorType.of(FLOAT32, dims));
    String rows = graph.op("MatMul", x, graph.constant(d.noise(1, WIDTH, WIDTH)));
    String gram = graph.op("MatMul", graph.op("Transpose", rows), rows);

    Summary summary =
        HalfPrecision.convert(ShapeInference.infer(graph.build(gram)), Set.of()).summary();

    assertThat(summary.fp32Nodes().values()).singleElement().asString().contains("a sum");
  }

  @Test
  void weightsThatScaleARawFeatureDoNotBecomeSubnormal() {
    float[] weights = d.noise(1, WIDTH, WIDTH).toFloats();
    for (int i = 0; i < WIDTH; i++) {
      weights[i] *= 1e-7f;
    }
    String first =
        d.op("MatMul", d.x(1), d.graph.constant(Tensor.of(Shape.of(WIDTH, WIDTH), weights)));
    assertThat(d.converted(d.linear(first)).fp32Nodes().values())
        .singleElement()
        .asString()
        .contains("subnormal");
  }

  @Test
  void operatorsWithoutFp16AreGivenFloat32() {
    d = new Draft(12, 6);
    String x = d.op("Celu", d.linear(d.x(1)));
    String sums = d.op("CumSum", d.linear(x), d.graph.constant(Tensor.ofLongs(Shape.of(), 0)));
    String boxes = d.op("Reshape", d.linear(d.x(1)), d.longs(1, 16, 4));
    String scores = d.input("scores", d.noise(1, 1, 1, 16));
    String picked = d.op("NonMaxSuppression", boxes, scores, d.longs(1), d.scalar(0.5f));
    // The boxes are compared, so their product stays wide.
    assertThat(d.converted(sums, picked).fp16Nodes()).isEqualTo(2);
  }

  @Test
  void anotherDomainIsLeftAsItIs() {
    String x = d.linear(d.x(1));
    d.graph.add(new Node("own", "com.microsoft", "Gelu", List.of(x), List.of("g"), Map.of()));
    OnnxModel built = d.graph.build("g", d.op("Add", "g", x));
    Map<String, TensorType> types = new HashMap<>(built.graph().types());
    types.put("g", TensorType.of(FLOAT32, Shape.of(WIDTH, WIDTH)));
    OnnxModel model =
        new OnnxModel(
            10, Map.of("", 17, "com.microsoft", 1), built.graph().withTypes(types), built.rest());
    assertThat(d.converted(Model.of(ShapeInference.infer(model))).fp32Nodes()).containsKey("own");
  }

  @Test
  void aSubgraphFindsWhatItCapturesAndKeepsItsOwnNames() {
    String weight = d.graph.constant(d.noise(1, WIDTH, WIDTH));
    String x = d.op("MatMul", d.x(1), weight);
    String local = x + "_fp16";
    Node sum = new Node("sum", "", "Add", List.of(x, weight), List.of(local), Map.of());
    Map<String, TensorType> types = Map.of(local, TensorType.of(FLOAT32, Shape.of(WIDTH, WIDTH)));
    Attribute body =
        new Attribute.Subgraph(
            new Graph("b", List.of(), List.of(local), List.of(sum), Map.of(), types, Map.of()));
    String condition = d.input("c", Tensor.zeros(BOOL, Shape.of()));
    String chosen = d.graph.op("If", Map.of("then_branch", body, "else_branch", body), condition);
    assertThat(d.converted(d.linear(chosen)).fp16Nodes()).isEqualTo(2);
  }

  @Test
  void aDefaultStaysAnOverridableFloat32() {
    OnnxModel model = d.model(d.op("MatMul", d.x(1), d.x(1))).onnx();
    Graph graph = model.graph();
    Graph optional = graph.withInputs(graph.inputs(), Map.of("x1", d.noise(1, WIDTH, WIDTH)));
    assertThat(d.converted(Model.of(model.withGraph(optional))).fp16Nodes()).isEqualTo(1);
  }

  @Test
  void theModelsOwnCastsAndFillsGiveFp16Directly() {
    String flags = d.cast(d.input("flags", Tensor.zeros(BOOL, Shape.of(WIDTH, WIDTH))), FLOAT32);
    Attribute one = new Attribute.Dense(Tensor.of(Shape.of(1), 1));
    String ones = d.graph.op("ConstantOfShape", Map.of("value", one), d.longs(WIDTH, WIDTH));
    String narrow = d.cast(d.op("Add", d.linear(ones), d.linear(flags)), FLOAT16);
    String y = d.cast(d.linear(d.cast(narrow, FLOAT32)), FLOAT16);
    assertThat(d.converted(y).castsAdded()).isZero();
  }

  @Test
  void convertingTwiceChangesNothingMore() {
    Model model = d.model(d.linear(d.op("Softmax", d.linear(d.x(1)))));
    OnnxModel once = HalfPrecision.convert(model.onnx(), Set.of()).model();
    assertThat(HalfPrecision.convert(once, Set.of()).model().graph().nodes())
        .isEqualTo(once.graph().nodes());
  }

  @Test
  void randomGraphsAgreeWithTheOracle() {
    int fp16Nodes = 0;
    for (int seed = 0; seed < 150; seed++) {
      d = new Draft(new int[] {11, 13, 17, 21}[seed % 4], seed);
      List<String> values = new ArrayList<>(List.of(d.linear(d.x(1)), d.x(1)));
      for (int step = 0; step < 7; step++) {
        values.add(randomStep(values.getLast(), values.get(d.random.nextInt(values.size()))));
      }
      String inner = values.get(2 + d.random.nextInt(values.size() - 3));
      try {
        fp16Nodes += d.converted(values.getLast(), inner).fp16Nodes();
      } catch (RuntimeException | AssertionError e) {
        throw new AssertionError("with seed " + seed, e);
      }
    }
    assertThat(fp16Nodes).isGreaterThan(3 * 150);
  }

  private String randomStep(String x, String other) {
    return switch (d.random.nextInt(12)) {
      case 0 -> d.op("Add", x, other);
      case 1 -> d.op("Mul", x, d.op("Sigmoid", other));
      case 2 -> d.op("Tanh", x);
      case 3 -> d.op("Reshape", d.op("Transpose", x), d.op("Shape", other));
      case 4 -> d.op("Where", d.cast(d.mask(), BOOL), x, other);
      case 5 -> {
        String low = d.scalar(MASKS[d.random.nextInt(MASKS.length)]);
        yield d.op("Softmax", d.op("Add", x, d.op("Mul", hidden(), low)));
      }
      case 6 -> {
        String large = d.op("Mul", x, d.scalar(d.random.nextBoolean() ? 200 : 1e6f));
        String variance = d.op("Add", d.rowMean(d.op("Mul", large, large)), d.scalar(1e-12f));
        yield d.op("Div", large, d.op("Sqrt", variance));
      }
      case 7 -> d.op("Div", d.op("Mul", x, d.scalar(1e-9f)), d.scalar(1e-9f));
      case 8 -> d.op("Clip", x, d.scalar(-1), d.scalar(Float.MAX_VALUE));
      default -> d.linear(x);
    };
  }
}
