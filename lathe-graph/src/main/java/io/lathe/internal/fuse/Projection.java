package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.Floats;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A MatMul or Gemm of a value with a constant matrix, plus a constant for each column.
 *
 * @param nodes the product, and the Add of its bias if that is a node
 */
record Projection(List<Node> nodes, Tensor weights, @Nullable Tensor bias) {
  static Optional<Projection> of(Node node, GraphEditor graph) {
    if (!node.is("MatMul") && !node.is("Gemm")) {
      return Optional.empty();
    }
    Tensor weights = graph.constant(node.input(1)).orElse(null);
    if (weights == null
        || weights.shape().rank() != 2
        || weights.shape().size() == 0
        || !Floats.isFoldable(weights.dataType())
        || graph.isShadowed(node.output())) {
      return Optional.empty();
    }
    Projection plain = new Projection(List.of(node), weights, null);
    if (node.is("Gemm")) {
      return node.hasInput(2)
          ? plain.withBias(node.input(2), List.of(node), graph)
          : Optional.of(plain);
    }
    List<Node> readers = graph.isShared(node.output()) ? List.of() : graph.readers(node.output());
    for (Node add : readers) {
      if (add.is("Add") && !graph.isShadowed(add.output())) {
        String other = add.input(add.input(0).equals(node.output()) ? 1 : 0);
        return plain.withBias(other, List.of(node, add), graph).or(() -> Optional.of(plain));
      }
    }
    return Optional.of(plain);
  }

  private Optional<Projection> withBias(String value, List<Node> all, GraphEditor graph) {
    return graph
        .constant(value)
        .filter(
            tensor -> tensor.type().equals(TensorType.of(weights.dataType(), Shape.of(columns()))))
        .map(tensor -> new Projection(all, weights, tensor));
  }

  Node product() {
    return nodes.getFirst();
  }

  String output() {
    return nodes.getLast().output();
  }

  /** Returns the axis of the weights along which the result's columns lie. */
  int columnAxis() {
    return product().intAttribute("transB", 0) == 0 ? 1 : 0;
  }

  long columns() {
    return weights.shape().dim(columnAxis());
  }

  boolean isSiblingOf(Projection other) {
    Node a = product();
    Node b = other.product();
    return a.op().equals(b.op())
        && a.input(0).equals(b.input(0))
        && a.intAttribute("transA", 0) == b.intAttribute("transA", 0)
        && a.floatAttribute("alpha", 1) == b.floatAttribute("alpha", 1)
        && a.floatAttribute("beta", 1) == b.floatAttribute("beta", 1)
        && columnAxis() == other.columnAxis()
        && weights.dataType() == other.weights.dataType()
        && weights.shape().dim(1 - columnAxis()) == other.weights.shape().dim(1 - columnAxis());
  }
}
