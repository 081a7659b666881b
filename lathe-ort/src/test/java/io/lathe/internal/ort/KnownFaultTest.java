package io.lathe.internal.ort;

import static io.lathe.internal.ort.Sketch.with;
import static io.lathe.internal.ort.Sketch.withList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import ai.onnxruntime.OrtException;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.onnx.OnnxWriter;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.seed.Fill;
import io.lathe.model.Model;
import io.lathe.plan.Precision;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class KnownFaultTest {
  private static final Map<String, Attribute> WINDOW = withList("kernel_shape", 2, 2);

  private final Sketch s = new Sketch(18, 1);

  private static Arguments fault(KnownFault fault, Function<Sketch, String> model) {
    return arguments(fault, model);
  }

  static Stream<Arguments> faults() {
    return Stream.of(
        fault(KnownFault.PAD_BEFORE_MAX_POOL, s -> s.op("MaxPool", WINDOW, padded(s))),
        fault(
            KnownFault.PAD_BEFORE_MAX_POOL,
            s -> s.op("MaxPool", WINDOW, s.op("Mul", s.op("Identity", padded(s)), s.scalar(1)))),
        fault(KnownFault.PAD_BEFORE_MAX_POOL, KnownFaultTest::poolInABranch),
        fault(
            KnownFault.PAD_BEFORE_AVERAGE_POOL,
            s ->
                s.op(
                    "AveragePool",
                    Map.of(
                        "kernel_shape", Attribute.ints(2, 2),
                        "strides", Attribute.ints(2, 2),
                        "ceil_mode", new Attribute.Int(1)),
                    padded(s))),
        fault(KnownFault.PADDED_WEIGHTS, s -> s.op("Conv", s.input(1, 3, 9, 9), padded(s))),
        fault(
            KnownFault.IDLE_TRANSPOSE,
            s ->
                s.op(
                    "Gemm",
                    s.op("Transpose", withList("perm", 0, 1), s.input(4, 4)),
                    s.weights(4, 4))),
        fault(
            KnownFault.TRANSPOSE_TIMES_VECTOR,
            s ->
                s.op(
                    "MatMul",
                    s.op("Transpose", withList("perm", 1, 0), s.input(4, 4)),
                    s.input(4))),
        fault(KnownFault.ALMOST_A_NORM, s -> norm(s, 4, 1, v -> s.op("Add", v, s.scalar(1e-5f)))),
        fault(KnownFault.ALMOST_A_NORM, s -> norm(s, 2, 0, v -> s.op("Add", v, s.scalar(1e-5f)))),
        fault(KnownFault.ALMOST_A_NORM, s -> norm(s, 2, 1, v -> s.op("Add", s.scalar(0.1f), v))),
        fault(
            KnownFault.ALMOST_A_NORM,
            s -> norm(s, 2, 1, v -> s.op("Add", v, s.input(s.uniform(0.4, 0.5))))),
        fault(
            KnownFault.NORM_OF_SEVERAL_AXES,
            s ->
                s.op(
                    "LayerNormalization",
                    with("axis", 1),
                    s.op("Add", s.input(2, 4, 4), s.input(2, 4, 4)),
                    s.weights(4),
                    s.weights(4))),
        fault(
            KnownFault.RECIPROCAL,
            s ->
                s.op(
                    "Mul",
                    s.op("Div", s.constant(integer(1)), s.input(integer(2))),
                    s.input(integer(8)))),
        fault(
            KnownFault.RELU_BEFORE_CLIP,
            s ->
                s.op(
                    "Clip",
                    s.op("Relu", s.op("Cast", with("to", 11), s.input(4))),
                    s.constant(Tensor.zeros(DataType.FLOAT64, Shape.of())))),
        fault(
            KnownFault.SIGMOID_OF_DOUBLES,
            s -> {
              String x = s.op("Cast", with("to", 11), s.input(4));
              return s.op("Mul", x, s.op("Sigmoid", x));
            }),
        fault(
            KnownFault.GATHER_OF_RANGE,
            s ->
                s.op(
                    "Gather",
                    s.input(8),
                    s.op(
                        "Range",
                        s.input(integer(-3)),
                        s.input(integer(2)),
                        s.constant(integer(1))))),
        fault(
            KnownFault.WIDENING_BIAS,
            s -> {
              List<String> x = s.op("DynamicQuantizeLinear", 3, Map.of(), s.input(4, 16));
              String column = s.constant(Fill.integers(DataType.INT8, Shape.of(16, 1), i -> i));
              String sums = s.op("MatMulInteger", x.get(0), column, x.get(2));
              String scale = s.op("Mul", x.get(1), s.scalar(0.1f));
              String product = s.op("Mul", s.op("Cast", with("to", 1), sums), scale);
              return s.op("Add", product, s.weights(1, 8));
            }),
        fault(KnownFault.QUANTIZED_TWICE, s -> rounded(s, rounded(s, s.input(64), 0.5f), 0.01f)),
        fault(
            KnownFault.RESIZE_OF_REORDERED_AXES,
            s ->
                s.op(
                    "Resize",
                    Map.of(
                        "axes", Attribute.ints(0, 1, 3, 2), "mode", new Attribute.Text("linear")),
                    s.op("Conv", s.input(1, 16, 6, 6), s.weights(16, 16, 1, 1)),
                    "",
                    s.constant(Tensor.of(Shape.of(4), 1, 1, 2, 3)))),
        fault(
            KnownFault.PAD_OF_SOME_AXES,
            s -> {
              String moved = s.op("Transpose", withList("perm", 1, 2, 0), s.input(2, 3, 4));
              String padded = s.op("Pad", moved, s.longs(1, 2), "", s.longs(2));
              return s.op("Transpose", withList("perm", 2, 0, 1), padded);
            }));
  }

  @ParameterizedTest(name = "{index}: {0}")
  @MethodSource("faults")
  void isAvoided(KnownFault fault, Function<Sketch, String> sketch) {
    OnnxModel model = s.build(sketch.apply(s));
    Map<String, Tensor> expected = Sketch.run(model, s.samples());

    assertThat(KnownFault.in(model)).contains(fault);
    try (Runner shipped = new Runner(Model.of(model), SessionSettings.SHIPPED.withThreads(1))) {
      Sketch.assertAgree(shipped.run(s.samples()), expected);
    }
    // The blocked layout exists on x86 alone.
    if (fault != KnownFault.RESIZE_OF_REORDERED_AXES) {
      assertThat(isRightUnaided(model, expected)).as("a mended fault leaves the table").isFalse();
    }
  }

  private boolean isRightUnaided(OnnxModel model, Map<String, Tensor> expected) {
    try (var session = Ort.environment().createSession(OnnxWriter.toBytes(model));
        OrtValues values = new OrtValues(0)) {
      Map<String, Tensor> got =
          new OrtCall(values)
              .copies(Ort.handle(session), OrtCall.Ports.of(model.graph()), s.samples());
      return Parity.compare(expected, got, Precision.FP32).passed();
    } catch (OrtException _) {
      return false;
    }
  }

  @Test
  void usualLayersKeepEveryOptimization() {
    String image = s.op("Relu", s.op("Conv", padded(s), s.weights(4, 3, 3, 3)));
    String keys = s.op("Transpose", withList("perm", 1, 0), s.input(4, 4));
    OnnxModel model =
        s.build(
            s.op("MaxPool", WINDOW, image),
            norm(s, 2, 1, v -> s.op("Add", v, s.scalar(1e-5f))),
            s.op("MatMul", keys, s.op("Div", s.scalar(1), s.input(4, 4))),
            rounded(s, rounded(s, s.input(4), 0.5f), 0.5f));

    assertThat(KnownFault.in(model)).isEmpty();
  }

  @Test
  void oneSymbolMayHaveTwoSizes() {
    TensorType rows =
        TensorType.of(
            DataType.FLOAT32, List.of(new Dim.Symbol("batch"), new Dim.Fixed(4), new Dim.Fixed(8)));
    String sum =
        s.op(
            "Add",
            s.input(rows, s.uniform(-1, 1, 1, 4, 8)),
            s.input(rows, s.uniform(-1, 1, 2, 4, 8)));
    OnnxModel model = s.build(s.op("LayerNormalization", sum, s.weights(8), s.weights(8)));
    Map<String, Tensor> expected = Sketch.run(model, s.samples());

    try (Runner shipped = new Runner(Model.of(model), SessionSettings.SHIPPED.withThreads(1))) {
      Sketch.assertAgree(shipped.run(s.samples()), expected);
    }
    assertThat(isRightUnaided(model, expected)).isFalse();
  }

  private static Tensor integer(long value) {
    return Tensor.ofLongs(Shape.of(), value);
  }

  private static String padded(Sketch s) {
    return s.op("Pad", s.input(s.uniform(-2, -1, 1, 3, 5, 5)), s.longs(0, 0, 1, 1, 0, 0, 1, 1));
  }

  private static String poolInABranch(Sketch s) {
    String x = s.input(s.uniform(-2, -1, 1, 3, 5, 5));
    Node pads =
        new Node(
            "pads",
            "",
            "Constant",
            List.of(),
            List.of("pads"),
            withList("value_ints", 0, 0, 1, 1, 0, 0, 1, 1));
    Node pool = new Node("pool", "", "MaxPool", List.of("padded"), List.of("pooled"), WINDOW);
    return s.branchOn(
        s.input(Sketch.bool(true)),
        Sketch.branch(pads, Sketch.node("Pad", "padded", x, "pads"), pool),
        Sketch.branch(Sketch.node("Relu", "other", x)));
  }

  private static String norm(
      Sketch s, float exponent, long keepdims, Function<String, String> addEpsilon) {
    String x = s.input(4, 4);
    String last = s.longs(-1);
    String centred = s.op("Sub", x, s.op("ReduceMean", with("keepdims", keepdims), x, last));
    String powers = s.op("Pow", centred, s.scalar(exponent));
    String spread = addEpsilon.apply(s.op("ReduceMean", with("keepdims", keepdims), powers, last));
    String normal = s.op("Div", centred, s.op("Sqrt", spread));
    return s.op("Add", s.op("Mul", normal, s.weights(4)), s.weights(4));
  }

  private static String rounded(Sketch s, String x, float step) {
    String scale = s.scalar(step);
    String zero = s.constant(Tensor.zeros(DataType.INT8, Shape.of()));
    return s.op("DequantizeLinear", s.op("QuantizeLinear", x, scale, zero), scale, zero);
  }
}
