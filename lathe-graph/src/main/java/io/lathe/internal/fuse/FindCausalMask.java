package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Tensor;
import java.util.Optional;
import java.util.function.DoublePredicate;
import java.util.stream.IntStream;

/**
 * Replaces a triangular mask by the attribute {@code causal}.
 *
 * <p>A mask that hides with a large finite number counts only when there is no other. Beside a
 * padding mask, a row whose visible keys are all padding would give weight to hidden ones.
 *
 * <pre>
 * Attention(q, k, v, triangle)             →   Attention[causal](q, k, v)
 * Attention(q, k, v, triangle of −∞ + b)   →   Attention[causal](q, k, v, b)
 * </pre>
 */
final class FindCausalMask implements Rule {
  @Override
  public String name() {
    return "find-causal-mask";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    AttentionPattern attention = AttentionPattern.of(node).orElse(null);
    String bias = attention == null ? null : attention.bias();
    if (attention == null || bias == null) {
      return Outcome.NO_MATCH;
    }
    Splice splice = new Splice(node, graph);
    Size queries = splice.sizes(attention.query()).dim(2);
    Triangle triangle = new Triangle(queries, splice.sizes(attention.key()).dim(2), graph);
    String mask =
        splice
            .reshapedFrom(bias)
            .filter(v -> Shapes.toRank(splice.sizes(v), 4).equals(splice.sizes(bias)))
            .orElse(bias);
    if (triangle.isBias(mask, AttentionPattern.SWAMPING)) {
      return splice.finish(attention.withMasks(null, true).emit(splice));
    }
    return graph
        .producer(mask)
        .flatMap(producer -> rest(producer, triangle, splice, graph))
        .map(rest -> splice.finish(attention.withMasks(rest, true).emit(splice)))
        .orElse(Outcome.NO_MATCH);
  }

  /** Returns what is left of a bias that hides later keys with −∞. */
  private static Optional<String> rest(
      Node bias, Triangle triangle, Splice splice, GraphEditor graph) {
    for (int side = 0; side < 2; side++) {
      if (bias.is("Add") && triangle.isBias(bias.input(side), Double.NEGATIVE_INFINITY)) {
        return Optional.of(bias.input(1 - side));
      }
      if (bias.is("Where")
          && PatternMatch.isNumber(bias.input(2 - side), Double.NEGATIVE_INFINITY, graph)
          && triangle.isCondition(bias.input(0), side == 0)) {
        return Optional.of(bias.input(1 + side));
      }
    }
    if (!bias.is("Where")
        || !PatternMatch.isNumber(bias.input(2), Double.NEGATIVE_INFINITY, graph)) {
      return Optional.empty();
    }
    Node both = PatternMatch.producer(bias.input(0), "And", graph).orElse(null);
    for (int side = 0; both != null && side < 2; side++) {
      if (triangle.isCondition(both.input(side), true)) {
        return Optional.of(splice.op("Where", both.input(1 - side), bias.input(1), bias.input(2)));
      }
    }
    return Optional.empty();
  }

  private record Triangle(Size queries, Size keys, GraphEditor graph) {
    /** Whether a value is 0 for visible keys, and at most {@code fill} for hidden ones. */
    boolean isBias(String value, double fill) {
      Node choice = PatternMatch.producer(value, "Where", graph).orElse(null);
      if (choice == null) {
        return holds(value, x -> x == 0, x -> x <= fill);
      }
      return IntStream.of(1, 2)
          .anyMatch(
              kept ->
                  PatternMatch.isNumber(choice.input(kept), 0, graph)
                      && PatternMatch.number(choice.input(3 - kept), graph).orElse(0.0) <= fill
                      && isCondition(choice.input(0), kept == 1));
    }

    boolean isCondition(String value, boolean visible) {
      return holds(value, x -> (x != 0) == visible, x -> (x != 0) != visible);
    }

    private boolean holds(String value, DoublePredicate visible, DoublePredicate hidden) {
      if (graph
          .sizes(value)
          .filter(own -> Shapes.sameMatrices(own, Dims.of(queries, keys)))
          .isEmpty()) {
        return false;
      }
      Tensor mask = graph.constant(value).orElse(null);
      return mask != null
          ? PositionalValues.isTriangle(mask, visible, hidden)
          : new PositionalValues(graph).isTriangle(value, visible, hidden);
    }
  }
}
