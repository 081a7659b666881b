package io.lathe.internal.precision;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/**
 * Proves that values fit FP16 for every input, from the weights and from the operators whose
 * results are bounded, such as norms and ReLU6. What is proved needs no check in a call.
 */
public final class Bounds {
  /** Leaves room for rounding, and for a kernel that adds three such values before it stores. */
  private static final double LIMIT = 0x1p14;

  private static final double NONE = Double.POSITIVE_INFINITY;

  private static final Set<String> UNIT =
      OperatorKind.names("Softmax Sigmoid HardSigmoid Tanh Erf Softsign Sin Cos Sign");

  /** Operators whose results are no larger than their first operand. */
  private static final Set<String> SHRINKING =
      OperatorKind.names(
          "Abs Neg Relu Gelu Swish HardSwish Mish Identity Cast Flatten Reshape Squeeze Unsqueeze"
              + " Transpose Expand Slice Split Gather GatherElements MaxPool AveragePool"
              + " GlobalMaxPool GlobalAveragePool ReduceMean ReduceMax ReduceMin");

  private final Graph graph;
  private final Map<String, Double> bounds = new HashMap<>();

  /** Analyses a graph whose types have been inferred. */
  public Bounds(Graph graph) {
    this.graph = graph;
    for (Node node : graph.nodes()) {
      double bound = result(node);
      // What follows a value that may have overflowed is proved by nothing but a new bound.
      node.outputs().stream()
          .limit(node.is("Split") ? Long.MAX_VALUE : 1)
          .forEach(value -> bounds.put(value, bound <= LIMIT ? bound : NONE));
    }
  }

  /** Whether no input can take the value out of FP16's range. */
  public boolean fits(String value) {
    return of(value) <= LIMIT;
  }

  /** Returns the largest absolute value that is proved, or infinity. */
  public double peak(String value) {
    return of(value);
  }

  private double of(String value) {
    Optional<Tensor> constant = graph.constant(value).filter(t -> t.dataType().isFloat());
    if (constant.isPresent()) {
      return WeightStatistics.of(constant.get()).peak();
    }
    boolean isByte =
        graph
            .type(value)
            .map(TensorType::dataType)
            .filter(type -> !type.isFloat() && type.bits() > 0 && type.bits() <= Byte.SIZE)
            .isPresent();
    return isByte ? 255 : bounds.getOrDefault(value, NONE);
  }

  private double at(Node node, int operand) {
    return node.hasInput(operand) ? of(node.input(operand)) : 0;
  }

  private DoubleStream from(Node node, int first) {
    return IntStream.range(first, node.inputs().size()).mapToDouble(i -> at(node, i));
  }

  private double result(Node node) {
    String op = OperatorKind.operator(node);
    if (UNIT.contains(op)) {
      return 1;
    }
    if (SHRINKING.contains(op)) {
      return at(node, 0);
    }
    return switch (op) {
      case "Add", "Sub", "Sum", "Mean" -> from(node, 0).sum();
      case "Concat", "Max", "Min" -> from(node, 0).max().orElse(NONE);
      case "Where" -> from(node, 1).max().orElse(NONE);
      case "Mul" -> at(node, 0) * at(node, 1);
      case "Div" -> at(node, 0) / graph.constant(node.input(1)).map(Magnitude::least).orElse(0.0);
      case "LeakyRelu" -> at(node, 0) * Math.max(1, Math.abs(node.floatAttribute("alpha", 0)));
      case "DequantizeLinear" -> 2 * at(node, 0) * at(node, 1);
      case "Clip" -> clipped(node);
      case "Attention" -> at(node, 2);
      case "LayerNorm", "RmsNorm" -> Math.sqrt(lastAxis(node)) * at(node, 1) + at(node, 2);
      case "Conv", "MatMul", "Gemm" ->
          Math.max(1, Math.abs(node.floatAttribute("alpha", 1))) * at(node, 0) * gain(node)
              + Math.abs(node.floatAttribute("beta", 1)) * at(node, 2);
      default -> NONE;
    };
  }

  private double clipped(Node node) {
    if (node.hasInput(1) && node.hasInput(2)) {
      return Math.max(at(node, 1), at(node, 2));
    }
    return Math.max(
        Math.abs(node.floatAttribute("min", Float.NEGATIVE_INFINITY)),
        Math.abs(node.floatAttribute("max", Float.POSITIVE_INFINITY)));
  }

  /** Returns the largest sum of the absolute weights that make one output. */
  private double gain(Node node) {
    Optional<Tensor> weight = graph.constant(node.input(1));
    if (weight.isEmpty() || !weight.get().dataType().isFloat()) {
      return node.is("MatMul") ? lastAxis(node) * at(node, 1) : NONE;
    }
    WeightStatistics sizes = WeightStatistics.of(weight.get());
    if (node.is("Conv") || node.intAttribute("transB", 0) != 0) {
      return Math.max(sizes.rows().getMax(), 0);
    }
    return weight.get().shape().rank() == 2
        ? Math.max(sizes.columns().getMax(), 0)
        : lastAxis(node) * sizes.peak();
  }

  /** A sum over an open axis has no bound from its length. */
  private double lastAxis(Node node) {
    List<Dim> dims = graph.type(node.input(0)).flatMap(TensorType::dims).orElse(List.of());
    return !dims.isEmpty() && dims.getLast() instanceof Dim.Fixed(long size) ? size : NONE;
  }
}
