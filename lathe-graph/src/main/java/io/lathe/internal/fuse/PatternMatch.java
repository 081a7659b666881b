package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.FusedOps;
import io.lathe.internal.rewrite.Floats;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Integers;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/** Questions that the patterns have in common. */
final class PatternMatch {
  private PatternMatch() {}

  /** A value, and the number that a node combines it with. */
  record WithNumber(String value, double number) {}

  static boolean isFused(Node node, String op) {
    return node.domain().equals(FusedOps.LATHE) && node.op().equals(op);
  }

  static boolean isContrib(Node node, String op) {
    return node.domain().equals(FusedOps.MICROSOFT) && node.op().equals(op);
  }

  static Optional<Node> producer(String value, String op, GraphEditor graph) {
    return graph.producer(value).filter(node -> node.is(op));
  }

  /** Whether a value has known sizes, and a type that fused nodes take. */
  static boolean isFusable(String value, GraphEditor graph) {
    return graph.sizes(value).isPresent()
        && (hasType(value, DataType.FLOAT32, graph) || hasType(value, DataType.FLOAT16, graph));
  }

  static boolean hasType(String value, DataType type, GraphEditor graph) {
    return graph.type(value).filter(known -> known.dataType() == type).isPresent();
  }

  /** Whether a node's result has the shape of a value, which it therefore does not broadcast. */
  static boolean keepsShape(Node node, String value, GraphEditor graph) {
    return graph.sizes(value).isPresent() && graph.sizes(value).equals(graph.sizes(node.output()));
  }

  /** Returns the number that fills a constant, which may be expanded to open sizes. */
  static Optional<Double> number(String value, GraphEditor graph) {
    return graph
        .constant(unexpanded(value, graph))
        .filter(PatternMatch::isUniform)
        .map(tensor -> tensor.getDouble(0));
  }

  /** Returns what a value with open sizes is an Expand of, or else the value itself. */
  static String unexpanded(String value, GraphEditor graph) {
    return producer(value, "Expand", graph)
        .filter(_ -> isOpen(value, graph))
        .map(expand -> expand.input(0))
        .orElse(value);
  }

  /** Whether a value has known sizes, and a call chooses some of them. */
  static boolean isOpen(String value, GraphEditor graph) {
    return graph.sizes(value).filter(sizes -> !sizes.isFixed()).isPresent();
  }

  static boolean isNumber(String value, double expected, GraphEditor graph) {
    return number(value, graph).filter(number -> number == expected).isPresent();
  }

  static boolean isUniform(Tensor tensor) {
    DataType type = tensor.dataType();
    boolean readable = Floats.isFoldable(type) || Integers.isFoldable(type);
    if (!readable || tensor.shape().size() == 0) {
      return false;
    }
    MemorySegment data = tensor.data();
    long element = type.byteSize(1);
    return data.asSlice(element).mismatch(data.asSlice(0, data.byteSize() - element)) < 0;
  }

  /** Matches a commutative operator that has a number as one operand. */
  static Optional<WithNumber> withNumber(Node node, String op, GraphEditor graph) {
    return node.is(op)
        ? withNumberAt(node, 1, graph).or(() -> withNumberAt(node, 0, graph))
        : Optional.empty();
  }

  /** Matches multiplication or division by a number, and gives it as a factor. */
  static Optional<WithNumber> scaled(Node node, GraphEditor graph) {
    Optional<WithNumber> match =
        node.is("Div")
            ? withNumberAt(node, 1, graph).map(m -> new WithNumber(m.value(), 1 / m.number()))
            : withNumber(node, "Mul", graph);
    return match.filter(m -> m.number() > 0 && Double.isFinite(m.number()));
  }

  private static Optional<WithNumber> withNumberAt(Node node, int side, GraphEditor graph) {
    String other = node.input(1 - side);
    return number(node.input(side), graph)
        .filter(_ -> keepsShape(node, other, graph))
        .map(number -> new WithNumber(other, number));
  }

  /** Whether a node gives its first operand's elements in the same order. */
  static boolean isReshape(Node node) {
    return node.is("Reshape") || node.is("Flatten") || node.is("Squeeze") || node.is("Unsqueeze");
  }

  static boolean onlyFirstOutputIsUsed(Node node, GraphEditor graph) {
    return node.outputs().stream().skip(1).noneMatch(graph::isUsed);
  }
}
