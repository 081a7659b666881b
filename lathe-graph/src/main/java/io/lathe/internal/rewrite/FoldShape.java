package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Node;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Replaces Shape and Size by a constant where the axes that they report are fixed.
 *
 * <pre>
 * s = Shape[start = 2](x: [batch, 3, 4, 5])   →   initializer s = [4, 5]
 * </pre>
 */
final class FoldShape implements Rule {
  @Override
  public String name() {
    return "fold-shape";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    Optional<Tensor> value = Optional.empty();
    if (node.is("Shape")) {
      value = graph.dims(node.input(0)).flatMap(dims -> reported(node, dims));
    } else if (node.is("Size")) {
      value = graph.shape(node.input(0)).map(shape -> Tensor.ofLongs(Shape.of(), shape.size()));
    }
    if (value.isEmpty()) {
      return Outcome.NO_MATCH;
    }
    graph.fold(node, Map.of(node.output(), value.get()));
    return Outcome.APPLIED;
  }

  private static Optional<Tensor> reported(Node node, List<Dim> dims) {
    int start = bound(node.intAttribute("start", 0), dims.size());
    int end = Math.max(start, bound(node.intAttribute("end", dims.size()), dims.size()));
    return TensorType.of(DataType.INT64, dims.subList(start, end))
        .shape()
        .map(sizes -> Tensor.ofLongs(Shape.of(sizes.rank()), sizes.toArray()));
  }

  private static int bound(long axis, int rank) {
    return Math.clamp(axis < 0 ? axis + rank : axis, 0, rank);
  }
}
