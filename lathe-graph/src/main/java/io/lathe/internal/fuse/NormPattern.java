package io.lathe.internal.fuse;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.Floats;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A normalization along any axes, which is brought to the last one.
 *
 * @param axes in ascending order
 */
record NormPattern(String op, String input, List<Integer> axes, float epsilon) {
  static final String LAYER = "LayerNorm";
  static final String RMS = "RmsNorm";

  static boolean isNorm(Node node) {
    return PatternMatch.isFused(node, LAYER) || PatternMatch.isFused(node, RMS);
  }

  /** Returns how many elements are normalized together. */
  Size width(Dims shape) {
    return Size.product(axes.stream().map(shape::dim).toList());
  }

  /** Adds the norm with a scale of ones. */
  String emit(Splice splice) {
    Shape width = Shape.of(width(splice.sizes(input)).value());
    return emit(
        splice, List.of(splice.constant(Floats.tensor(splice.dataType(input), width, _ -> 1))));
  }

  /** Adds the norm with a scale, and perhaps a bias, of {@link #width} elements. */
  String emit(Splice splice, List<String> parameters) {
    Dims shape = splice.sizes(input);
    List<Integer> kept =
        IntStream.range(0, shape.rank()).boxed().filter(axis -> !axes.contains(axis)).toList();
    List<Integer> order = Stream.concat(kept.stream(), axes.stream()).toList();
    String moved = splice.transpose(input, order.stream().mapToLong(axis -> axis).toArray());
    Size width = width(shape);
    Dims rows = splice.sizes(moved).then(kept.size(), width);
    List<String> operands = new ArrayList<>(List.of(splice.reshape(moved, rows)));
    parameters.forEach(value -> operands.add(splice.reshape(value, Dims.of(width))));
    String result = splice.fused(op, Map.of("epsilon", new Attribute.Real(epsilon)), operands);
    return splice.transpose(
        splice.reshape(result, splice.sizes(moved)),
        IntStream.range(0, shape.rank()).mapToLong(order::indexOf).toArray());
  }

  /** Whether a fused norm neither scales nor shifts. */
  static boolean isPlain(Node norm, GraphEditor graph) {
    return !norm.hasInput(2) && PatternMatch.isNumber(norm.input(1), 1, graph);
  }

  /**
   * Whether {@link #emit} can bring the axes together, as one of fixed width. A Reshape reads a
   * size of 0 as "keep".
   */
  boolean fits(Dims shape) {
    return width(shape).isFixed()
        && (!shape.isEmpty() || (axes.size() == 1 && !width(shape).is(0)));
  }
}
