package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.size.Dims;
import io.lathe.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** The pattern {@code x / sqrt(mean(x²) + ε)}, which both kinds of norm end in. */
final class RootMeanSquare {
  /** Wider ones are statistics of whole images, for which a scale of ones would be large. */
  private static final long MAX_WIDTH = 1 << 15;

  private RootMeanSquare() {}

  record Mean(String input, List<Integer> axes) {}

  static Optional<NormPattern> match(Node node, GraphEditor graph) {
    if (!(node.is("Div") || node.is("Mul")) || !PatternMatch.isFusable(node.output(), graph)) {
      return Optional.empty();
    }
    if (node.is("Div")) {
      return root(node.input(1), graph).flatMap(sum -> norm(node.input(0), sum, graph));
    }
    return inverseRoot(node.input(1), graph)
        .flatMap(sum -> norm(node.input(0), sum, graph))
        .or(() -> inverseRoot(node.input(0), graph).flatMap(s -> norm(node.input(1), s, graph)));
  }

  private static Optional<NormPattern> norm(String x, String sum, GraphEditor graph) {
    PatternMatch.WithNumber epsilon =
        graph.producer(sum).flatMap(add -> PatternMatch.withNumber(add, "Add", graph)).orElse(null);
    if (epsilon == null || !(epsilon.number() >= 0) || !PatternMatch.isFusable(x, graph)) {
      return Optional.empty();
    }
    Dims shape = graph.sizes(x).orElseThrow();
    return mean(epsilon.value(), graph)
        .filter(mean -> isSquare(mean.input(), x, graph))
        .map(mean -> new NormPattern(NormPattern.RMS, x, mean.axes(), (float) epsilon.number()))
        .filter(norm -> norm.fits(shape) && norm.width(shape).value() <= MAX_WIDTH);
  }

  /** Matches a mean that keeps its axes: one that drops them broadcasts along others. */
  static Optional<Mean> mean(String value, GraphEditor graph) {
    Node node = PatternMatch.producer(value, "ReduceMean", graph).orElse(null);
    if (node == null || node.intAttribute("keepdims", 1) == 0 || graph.sizes(value).isEmpty()) {
      return Optional.empty();
    }
    int rank = graph.sizes(value).orElseThrow().rank();
    Optional<long[]> axes =
        node.hasInput(1)
            ? graph.constant(node.input(1)).map(Tensor::toLongs)
            : node.intsAttribute("axes");
    return axes.filter(all -> all.length > 0)
        .map(all -> Arrays.stream(all).mapToObj(a -> Math.floorMod(a, rank)).sorted().toList())
        .map(all -> new Mean(node.input(0), all));
  }

  private static boolean isSquare(String value, String x, GraphEditor graph) {
    return base(value, 2, graph).filter(x::equals).isPresent()
        || PatternMatch.producer(value, "Mul", graph)
            .filter(product -> product.inputs().equals(List.of(x, x)))
            .isPresent();
  }

  private static Optional<String> root(String value, GraphEditor graph) {
    return PatternMatch.producer(value, "Sqrt", graph)
        .map(root -> root.input(0))
        .or(() -> base(value, 0.5, graph));
  }

  private static Optional<String> inverseRoot(String value, GraphEditor graph) {
    return PatternMatch.producer(value, "Reciprocal", graph)
        .map(inverse -> inverse.input(0))
        .or(
            () ->
                PatternMatch.producer(value, "Div", graph)
                    .filter(div -> PatternMatch.isNumber(div.input(0), 1, graph))
                    .filter(div -> PatternMatch.keepsShape(div, div.input(1), graph))
                    .map(div -> div.input(1)))
        .flatMap(divisor -> root(divisor, graph))
        .or(() -> base(value, -0.5, graph));
  }

  private static Optional<String> base(String value, double exponent, GraphEditor graph) {
    return PatternMatch.producer(value, "Pow", graph)
        .filter(power -> PatternMatch.isNumber(power.input(1), exponent, graph))
        .filter(power -> PatternMatch.keepsShape(power, power.input(0), graph))
        .map(power -> power.input(0));
  }
}
