package io.lathe.internal.rewrite;

import io.lathe.error.LatheException;
import io.lathe.internal.graph.Node;
import io.lathe.internal.util.TimeLimit;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.LongStream;

/**
 * Replaces a node whose operands are all constant by its results.
 *
 * <pre>
 * t = Transpose(w); y = MatMul(x, t)   →   initializer t = wᵀ; y = MatMul(x, t)
 * </pre>
 */
final class FoldConstants implements Rule {
  /** Operators that can make any amount of data from a few numbers. */
  private static final Set<String> UNBOUNDED =
      Set.of(
          "AffineGrid",
          "BlackmanWindow",
          "CenterCropPad",
          "Col2Im",
          "ConstantOfShape",
          "DFT",
          "Expand",
          "HammingWindow",
          "HannWindow",
          "MaxUnpool",
          "MelWeightMatrix",
          "OneHot",
          "Pad",
          "Range",
          "Resize",
          "Tile",
          "Upsample");

  private final NodeEvaluator evaluator;

  FoldConstants(NodeEvaluator evaluator) {
    this.evaluator = evaluator;
  }

  @Override
  public String name() {
    return "fold-constants";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    List<String> operands = node.inputs().stream().filter(v -> !v.isEmpty()).distinct().toList();
    // Runtimes find quantized layers by the DequantizeLinear before their weights.
    if (operands.isEmpty()
        || !operands.stream().allMatch(value -> graph.constant(value).isPresent())
        || !Computation.isPure(node)
        || node.is("DequantizeLinear")) {
      return Outcome.NO_MATCH;
    }
    long freed =
        operands.stream()
            .filter(value -> !graph.isShared(value))
            .mapToLong(value -> bytes(graph.constant(value).orElseThrow()))
            .sum();
    long expected = 0;
    for (String output : node.outputs()) {
      Optional<Shape> shape = graph.shape(output);
      if (shape.isPresent()) {
        expected += graph.type(output).orElseThrow().dataType().byteSize(shape.get().size());
      } else if (UNBOUNDED.contains(node.op())) {
        return Outcome.declined("the size of its result is not known beforehand");
      }
    }
    if (!graph.mayGrow(expected - freed)) {
      return tooLarge(expected - freed);
    }
    Map<String, Tensor> results;
    try {
      results = evaluator.evaluate(node, graph);
    } catch (LatheException e) {
      if (TimeLimit.isStop(e)) {
        throw e;
      }
      return Outcome.declined("it cannot be evaluated: " + e.getMessage());
    }
    long growth = results.values().stream().mapToLong(FoldConstants::bytes).sum() - freed;
    if (!graph.mayGrow(growth)) {
      return tooLarge(growth);
    }
    // Runtimes compute chains of float16 operators in float32, and survive such a step.
    if (results.values().stream().anyMatch(FoldConstants::leavesHalfRange)
        && operands.stream()
            .map(value -> graph.constant(value).orElseThrow())
            .allMatch(t -> t.dataType() == DataType.FLOAT16 && !leavesHalfRange(t))) {
      return Outcome.declined("its result is outside the range of float16");
    }
    graph.grow(growth);
    graph.fold(node, results);
    return Outcome.APPLIED;
  }

  private static Outcome tooLarge(long growth) {
    return Outcome.declined("its result would add " + growth + " bytes to the model");
  }

  private static long bytes(Tensor tensor) {
    return tensor.dataType() == DataType.STRING
        ? tensor.strings().stream().mapToLong(text -> text.length() + 1L).sum()
        : tensor.data().byteSize();
  }

  private static boolean leavesHalfRange(Tensor tensor) {
    return tensor.dataType() == DataType.FLOAT16
        && LongStream.range(0, tensor.shape().size())
            .anyMatch(i -> !Double.isFinite(tensor.getDouble(i)));
  }
}
