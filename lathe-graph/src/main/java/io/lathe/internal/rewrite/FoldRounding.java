package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.ExactFloats;
import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Folds a fraction of open sizes that a model computes in floats and then rounds, as exporters do
 * for the sizes of a Resize and for padding.
 *
 * <pre>
 * Ceil(Div(float(height), 2))      →   float(Sizes[floorDiv(height + 1, 2)]())
 * int64(Mul(float(height), 0.5))   →   Sizes[floorDiv(height, 2)]()
 * </pre>
 */
final class FoldRounding implements Rule {
  @Override
  public String name() {
    return "fold-rounding";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    DataType type = graph.type(node.output()).map(known -> known.dataType()).orElse(null);
    boolean truncates = node.is("Cast") && (type == DataType.INT64 || type == DataType.INT32);
    Node ratio =
        truncates || node.is("Floor") || node.is("Ceil")
            ? graph.producer(node.input(0)).filter(n -> n.is("Div") || n.is("Mul")).orElse(null)
            : null;
    Shape shape = graph.shape(node.output()).orElse(null);
    if (ratio == null || shape == null || shape.rank() > 1) {
      return Outcome.NO_MATCH;
    }
    int side = ratio.is("Mul") && graph.constant(ratio.input(0)).isPresent() ? 1 : 0;
    List<Size> sizes = graph.computedSizes(ratio.input(side)).orElse(null);
    Tensor factors = graph.constant(ratio.input(1 - side)).orElse(null);
    if (sizes == null || factors == null || !ExactFloats.isTracked(factors.dataType())) {
      return Outcome.NO_MATCH;
    }
    List<Size> rounded = new ArrayList<>();
    for (int i = 0; i < shape.size(); i++) {
      Size size = sizes.get(i % sizes.size());
      Optional<ExactFloats.Fraction> fraction =
          ExactFloats.fraction(factors.getDouble(i % factors.shape().size()))
              .map(factor -> ratio.is("Div") ? factor.inverse() : factor)
              .filter(factor -> graph.assume(Guard.atLeast(size, Size.ZERO)))
              .filter(factor -> graph.assume(factor.roundsRight(size)));
      if (fraction.isEmpty()) {
        return Outcome.NO_MATCH;
      }
      rounded.add(node.is("Ceil") ? fraction.get().ceilOf(size) : fraction.get().floorOf(size));
    }
    graph.replace(node, FoldSizes.nodesFor(node, Map.of(node.output(), rounded), graph));
    return Outcome.APPLIED;
  }
}
