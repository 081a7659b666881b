package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Integers;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import io.lathe.internal.size.Dims;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Arrays;
import java.util.Optional;

/**
 * Folds a value that has open sizes, but is the same all along them, into an Expand of a constant.
 *
 * <pre>
 * Range(0, n, 1) ≥ 0                    →   Expand(true, [n])
 * Gather(table, Expand(0, [b, n]))      →   Expand(table[0], [b, n, width])
 * </pre>
 */
final class FoldUniform implements Rule {
  @Override
  public String name() {
    return "fold-uniform";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    if (node.outputs().size() != 1
        || !PatternMatch.isOpen(node.output(), graph)
        || (node.is("Expand") && graph.constant(node.input(0)).isPresent())) {
      return Outcome.NO_MATCH;
    }
    DataType type = graph.type(node.output()).orElseThrow().dataType();
    Splice splice = new Splice(node, graph);
    Dims dims = splice.sizes(node.output());
    return number(node, graph)
        .map(
            number ->
                type.isFloat()
                    ? splice.number(type, number)
                    : splice.constant(Integers.tensor(type, Shape.of(), _ -> number.longValue())))
        .or(() -> row(node, graph).map(splice::constant))
        .map(constant -> splice.finish(splice.op("Expand", constant, splice.list(dims.sizes()))))
        .orElse(Outcome.NO_MATCH);
  }

  private static Optional<Double> number(Node node, GraphEditor graph) {
    if (node.is("Gather") || node.is("GatherElements") || node.is("GatherND")) {
      return uniform(node.input(0), graph)
          .filter(_ -> Indices.of(node, graph).filter(Indices::areInRange).isPresent());
    }
    return node.is("CumSum")
        ? uniform(node.input(0), graph).filter(term -> term == 0)
        : uniform(node.output(), graph);
  }

  private static Optional<Double> uniform(String value, GraphEditor graph) {
    return new PositionalValues(graph).uniform(value);
  }

  /** Returns the one row of a table that a Gather takes again and again. */
  private static Optional<Tensor> row(Node node, GraphEditor graph) {
    if (!node.is("Gather") || node.intAttribute("axis", 0) != 0) {
      return Optional.empty();
    }
    Tensor table = graph.constant(node.input(0)).orElse(null);
    long index = uniform(node.input(1), graph).map(Double::longValue).orElse(-1L);
    if (table == null
        || !table.dataType().isFloat()
        || table.dataType().bits() < Byte.SIZE
        || index < 0
        || index >= table.shape().dim(0)) {
      return Optional.empty();
    }
    long[] dims = table.shape().toArray();
    long bytes = table.data().byteSize() / dims[0];
    Shape shape = Shape.of(Arrays.copyOfRange(dims, 1, dims.length));
    return Optional.of(
        Tensor.wrap(table.dataType(), shape, table.data().asSlice(index * bytes, bytes)).copy());
  }
}
