package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** The element-wise operators of ONNX, in terms of the functions in {@code ops.h}. */
final class ElementwiseOps {
  private interface Emitter {
    int emit(Node node, FormulaBuilder formula);
  }

  private static final Map<String, Emitter> EMITTERS = emitters();

  /** The others take any node. */
  private static final Map<String, Support.Limits> LIMITS =
      Map.of(
          "Gather",
          Lookups::refusal,
          "GatherElements",
          Lookups::refusal,
          "QuantizeLinear",
          QuantizedOps::quantizeRefusal,
          "DequantizeLinear",
          QuantizedOps::scalesRefusal,
          "Trilu",
          ElementwiseOps::matrixRefusal,
          "BatchNormalization",
          ElementwiseOps::batchNormRefusal);

  private ElementwiseOps() {}

  static Set<String> names() {
    return EMITTERS.keySet();
  }

  static boolean covers(Node node) {
    return EMITTERS.containsKey(SizedGraph.operator(node));
  }

  static Optional<String> refusal(SizedGraph graph, Node node) {
    return LIMITS.getOrDefault(SizedGraph.operator(node), Support.Limits.NONE).refusal(graph, node);
  }

  static int emit(Node node, FormulaBuilder formula) {
    return Objects.requireNonNull(EMITTERS.get(SizedGraph.operator(node))).emit(node, formula);
  }

  private static Map<String, Emitter> emitters() {
    Map<String, Emitter> all = new HashMap<>();
    for (String op :
        List.of(
            "Abs",
            "Add",
            "Ceil",
            "Cos",
            "Equal",
            "Exp",
            "Floor",
            "Greater",
            "GreaterOrEqual",
            "HardSwish",
            "IsNaN",
            "Less",
            "LessOrEqual",
            "Log",
            "Mish",
            "Mul",
            "Neg",
            "PRelu",
            "Reciprocal",
            "Relu",
            "Round",
            "Sigmoid",
            "Sign",
            "Sin",
            "Softplus",
            "Softsign",
            "Sqrt",
            "Sub",
            "Tanh",
            "Where",
            "Erf",
            "Tan",
            "Asin",
            "Acos",
            "Atan",
            "Sinh",
            "Cosh",
            "Asinh",
            "Acosh",
            "Atanh",
            "BitwiseAnd",
            "BitwiseOr",
            "BitwiseXor",
            "BitwiseNot")) {
      all.put(op, (node, f) -> call(op.toLowerCase(Locale.ROOT), node, f));
    }
    for (String op : List.of("And", "Or", "Xor", "Not")) {
      all.put(op, (node, f) -> call("logical_" + op.toLowerCase(Locale.ROOT), node, f));
    }
    all.put("Sum", (node, f) -> fold("add", node, f));
    all.put("Max", (node, f) -> fold("max", node, f));
    all.put("Min", (node, f) -> fold("min", node, f));
    all.put("Mean", (node, f) -> f.apply("div", fold("add", node, f), f.real(inputCount(node))));
    all.put("LeakyRelu", (node, f) -> call("prelu", node, f, node.floatAttribute("alpha", 0.01f)));
    all.put("Elu", (node, f) -> call("elu", node, f, node.floatAttribute("alpha", 1)));
    all.put("Swish", (node, f) -> call("swish", node, f, node.floatAttribute("alpha", 1)));
    all.put("Selu", ElementwiseOps::selu);
    all.put("HardSigmoid", ElementwiseOps::hardSigmoid);
    all.put("Gelu", ElementwiseOps::gelu);
    all.put("io.lathe.Gelu", ElementwiseOps::gelu);
    all.put("Gather", Lookups::emit);
    all.put("GatherElements", Lookups::emit);
    all.put("QuantizeLinear", QuantizedOps::quantize);
    all.put("DequantizeLinear", QuantizedOps::dequantize);
    all.put("Div", IntegerOps::divide);
    all.put("Mod", IntegerOps::divide);
    all.put("Pow", IntegerOps::power);
    all.put(
        "BitShift",
        (node, f) ->
            call(
                node.textAttribute("direction", "").equals("LEFT") ? "shift_left" : "shift_right",
                node,
                f));
    all.put("IsInf", ElementwiseOps::isInfinite);
    all.put("Trilu", ElementwiseOps::triangle);
    all.put("Range", ElementwiseOps::range);
    all.put("ConstantOfShape", ElementwiseOps::fill);
    all.put("Clip", ElementwiseOps::clip);
    all.put("Cast", ElementwiseOps::cast);
    all.put("BatchNormalization", ElementwiseOps::batchNorm);
    return Map.copyOf(all);
  }

  private static float inputCount(Node node) {
    return node.inputs().size();
  }

  private static ElementType type(Node node, FormulaBuilder f) {
    return f.graph().type(node.output()).computed();
  }

  /** Applies a function to all inputs of the node, followed by some constants. */
  private static int call(String function, Node node, FormulaBuilder f, float... constants) {
    int[] operands =
        IntStream.concat(
                node.inputs().stream().mapToInt(f::value),
                IntStream.range(0, constants.length).map(i -> f.real(constants[i])))
            .toArray();
    return f.apply(function, type(node, f), operands);
  }

  private static int fold(String function, Node node, FormulaBuilder f) {
    return node.inputs().stream()
        .mapToInt(f::value)
        .reduce((left, right) -> f.apply(function, type(node, f), left, right))
        .orElseThrow();
  }

  private static int selu(Node node, FormulaBuilder f) {
    int elu = call("elu", node, f, node.floatAttribute("alpha", 1.6732632f));
    return f.apply("mul", elu, f.real(node.floatAttribute("gamma", 1.050701f)));
  }

  private static int hardSigmoid(Node node, FormulaBuilder f) {
    float alpha = node.floatAttribute("alpha", 0.2f);
    return call("hardsigmoid", node, f, alpha, node.floatAttribute("beta", 0.5f));
  }

  private static int gelu(Node node, FormulaBuilder f) {
    boolean tanh = node.textAttribute("approximate", "none").equals("tanh");
    return call(tanh ? "gelu_tanh" : "gelu", node, f);
  }

  private static Optional<String> matrixRefusal(SizedGraph graph, Node node) {
    return Support.when(graph.dims(node.output()).rank() < 2, "its input is no matrix");
  }

  private static int range(Node node, FormulaBuilder f) {
    int position = f.apply("same", type(node, f), f.count(Size.ZERO, Size.ONE));
    int distance = f.apply("mul", type(node, f), position, f.value(node.input(2)));
    return f.apply("add", type(node, f), distance, f.value(node.input(0)));
  }

  private static int isInfinite(Node node, FormulaBuilder f) {
    Expr value = f.expr(node.input(0));
    Expr found = Expr.TRUE.not();
    if (node.intAttribute("detect_negative", 1) != 0) {
      found = value.isEqual(Expr.real(Float.NEGATIVE_INFINITY));
    }
    if (node.intAttribute("detect_positive", 1) != 0) {
      found = found.or(value.isEqual(Expr.real(Float.POSITIVE_INFINITY)));
    }
    return f.term(found);
  }

  /** Returns how far an element lies to the right of the main diagonal. */
  private static Expr diagonal(SizedGraph graph, Node node) {
    int rank = graph.dims(node.output()).rank();
    return Expr.at(rank - 1).minus(Expr.at(rank - 2)).as(ElementType.I64);
  }

  private static int triangle(Node node, FormulaBuilder f) {
    Expr kept =
        diagonal(f.graph(), node)
            .test(
                node.intAttribute("upper", 1) != 0 ? "greaterorequal" : "lessorequal",
                node.hasInput(1) ? f.expr(node.input(1)) : Expr.of(0));
    return f.term(kept.choose(f.expr(node.input(0)), Expr.of(0)));
  }

  private static int fill(Node node, FormulaBuilder f) {
    return node.attribute("value", Attribute.Dense.class)
        .map(given -> f.literal(given.value(), type(node, f)))
        .orElseGet(() -> f.real(0));
  }

  private static int clip(Node node, FormulaBuilder f) {
    int value = f.value(node.input(0));
    List<String> bounds = List.of("min", "max");
    for (int i = 0; i < bounds.size(); i++) {
      String function = bounds.get(1 - i);
      if (node.hasInput(i + 1)) {
        value = f.apply(function, type(node, f), value, f.value(node.input(i + 1)));
      } else if (node.attributes().containsKey(bounds.get(i))) {
        value = f.apply(function, value, f.real(node.floatAttribute(bounds.get(i), 0)));
      }
    }
    return value;
  }

  private static int cast(Node node, FormulaBuilder f) {
    boolean toHalf = f.graph().type(node.output()) == ElementType.F16;
    return toHalf ? f.roundToHalf(node) : call("same", node, f);
  }

  private static Optional<String> batchNormRefusal(SizedGraph graph, Node node) {
    if (node.intAttribute("training_mode", 0) != 0
        || node.outputs().stream().skip(1).anyMatch(name -> !name.isEmpty())
        || graph.dims(node.input(0)).rank() < 2) {
      return Optional.of("it is in training mode or has no channel axis");
    }
    if (node.intAttribute("spatial", 1) == 0) {
      return Optional.of("its statistics are per activation (spatial = 0)");
    }
    return Optional.empty();
  }

  /** One multiply-add, with the scale and shift worked out here in double precision. */
  private static int batchNorm(Node node, FormulaBuilder f) {
    SizedGraph graph = f.graph();
    if (graph.unlessConstant(node, 1, 2, 3, 4).isPresent()) {
      IntFunction<Expr> given = i -> Expr.read(f.view(node.input(i)), List.of(Expr.at(1)));
      Expr deviation =
          given.apply(4).plus(Expr.real(node.floatAttribute("epsilon", 1e-5f))).apply("sqrt");
      return f.term(
          f.expr(node.input(0))
              .minus(given.apply(3))
              .times(given.apply(1).over(deviation))
              .plus(given.apply(2)));
    }
    Tensor gamma = graph.constantInput(node, 1);
    Tensor beta = graph.constantInput(node, 2);
    Tensor mean = graph.constantInput(node, 3);
    Tensor variance = graph.constantInput(node, 4);
    double epsilon = node.floatAttribute("epsilon", 1e-5f);
    Shape channels = gamma.shape();
    float[] scale = new float[(int) channels.size()];
    float[] shift = new float[scale.length];
    for (int c = 0; c < scale.length; c++) {
      double factor = gamma.getDouble(c) / Math.sqrt(variance.getDouble(c) + epsilon);
      scale[c] = (float) factor;
      shift[c] = (float) (beta.getDouble(c) - mean.getDouble(c) * factor);
    }
    return f.apply(
        "fma",
        f.value(node.input(0)),
        f.perChannel(View.constant(Tensor.of(channels, scale), ElementType.F32)),
        f.perChannel(View.constant(Tensor.of(channels, shift), ElementType.F32)));
  }
}
