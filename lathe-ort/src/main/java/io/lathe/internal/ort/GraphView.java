package io.lathe.internal.ort;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphIndex;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.ConstantNodes;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A graph or a subgraph as ONNX Runtime's fusions may see it, once idle nodes are gone. */
final class GraphView {
  /** Operators that a fusion looks past, or that may be removed before it looks. */
  private static final Set<String> TRANSPARENT = Set.of("Identity", "Cast", "CastLike", "Dropout");

  /** Operators that are removed if their constant operand is neutral. */
  private static final Map<String, Double> NEUTRAL =
      Map.of("Add", 0.0, "Sub", 0.0, "Mul", 1.0, "Div", 1.0);

  private final Graph graph;
  private final @Nullable GraphView outer;
  private final GraphIndex index;

  GraphView(Graph graph, @Nullable GraphView outer) {
    this.graph = graph;
    this.outer = outer;
    this.index = new GraphIndex(graph.nodes());
  }

  /** Returns the node that makes an operand, if it is the operator {@code op}. */
  Optional<Node> source(Node node, int operand, String op) {
    return node.hasInput(operand)
        ? producer(origin(node.input(operand))).filter(found -> found.is(op))
        : Optional.empty();
  }

  /** Returns the node that makes either of the first two operands, likewise. */
  Optional<Node> source(Node node, String op) {
    return source(node, 0, op).or(() -> source(node, 1, op));
  }

  /** Returns the value that reaches this one unchanged, but for its type. */
  String origin(String value) {
    String origin = value;
    // A body that reuses an outer name could lead in a circle.
    for (Set<String> seen = new HashSet<>(); seen.add(origin); ) {
      origin = passedOn(origin).orElse(origin);
    }
    return origin;
  }

  private Optional<String> passedOn(String value) {
    Node node = producer(value).filter(each -> each.hasInput(0)).orElse(null);
    if (node == null) {
      return Optional.empty();
    }
    if (TRANSPARENT.contains(node.op()) || keepsShape(node)) {
      return Optional.of(node.input(0));
    }
    Double neutral = NEUTRAL.get(node.op());
    if (neutral == null || !node.hasInput(1)) {
      return Optional.empty();
    }
    if (holds(node.input(1), neutral)) {
      return Optional.of(node.input(0));
    }
    return (node.is("Add") || node.is("Mul")) && holds(node.input(0), neutral)
        ? Optional.of(node.input(1))
        : Optional.empty();
  }

  private boolean keepsShape(Node node) {
    return (node.is("Expand") || node.is("Slice") || node.is("Reshape"))
        && dims(node.output()).isPresent()
        && dims(node.output()).equals(dims(node.input(0)));
  }

  private boolean holds(String value, double number) {
    return stored(value).flatMap(GraphView::only).filter(found -> found == number).isPresent();
  }

  /** Returns an operand's contents, if no call can change them. */
  Optional<Tensor> constant(Node node, int operand) {
    return node.hasInput(operand) ? stored(origin(node.input(operand))) : Optional.empty();
  }

  /** Returns an operand that is a constant of one element. */
  Optional<Double> number(Node node, int operand) {
    return constant(node, operand).flatMap(GraphView::only);
  }

  private static Optional<Double> only(Tensor tensor) {
    return tensor.shape().size() == 1 ? Optional.of(tensor.getDouble(0)) : Optional.empty();
  }

  private Optional<Tensor> stored(String value) {
    return graph
        .constant(value)
        .or(() -> producer(value).filter(node -> node.is("Constant")).flatMap(ConstantNodes::value))
        .or(() -> outer == null ? Optional.empty() : outer.stored(value));
  }

  Optional<TensorType> type(String value) {
    return graph.type(value).or(() -> outer == null ? Optional.empty() : outer.type(value));
  }

  Optional<List<Dim>> dims(String value) {
    return type(value).flatMap(TensorType::dims);
  }

  /** A branch with a constant condition is inlined, so a pattern may span scopes. */
  private Optional<Node> producer(String value) {
    return index.producer(value).or(() -> outer == null ? Optional.empty() : outer.producer(value));
  }
}
