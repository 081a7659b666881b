package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import java.util.Arrays;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Moves padding into the pooling after it, where the pool's own padding means the same.
 *
 * <pre>
 * AveragePool(Pad(x, q, 0))     →   AveragePool[pads = q, count_include_pad = 1](x)
 * MaxPool(Pad(x, q, −∞))        →   MaxPool[pads = q](x)
 * MaxPool(Pad(Relu(x), q, 0))   →   MaxPool[pads = q](Relu(x))
 * </pre>
 *
 * MaxPool ignores its own padding, while a padded zero wins over negative values.
 */
final class FoldPadIntoPool implements Rule {
  @Override
  public String name() {
    return "fold-pad-into-pool";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    boolean max = node.is("MaxPool");
    Padding padding =
        max || node.is("AveragePool") ? Padding.before(node, graph).orElse(null) : null;
    if (padding == null) {
      return Outcome.NO_MATCH;
    }
    return padding
        .obstacle()
        .or(() -> max ? maxObstacle(node, padding, graph) : averageObstacle(node, padding))
        .or(() -> windowObstacle(node, padding.total()))
        .map(Outcome::declined)
        .orElseGet(
            () ->
                padding.foldInto(
                    max ? node : node.withAttribute("count_include_pad", new Attribute.Int(1))));
  }

  private static Optional<String> maxObstacle(Node node, Padding padding, GraphEditor graph) {
    if (node.outputs().stream().skip(1).anyMatch(graph::isUsed)) {
      return Optional.of("its indices count the padded elements");
    }
    boolean neverNegative = graph.producer(padding.input()).filter(p -> p.is("Relu")).isPresent();
    return padding.fillsWith(Double.NEGATIVE_INFINITY) || (neverNegative && padding.fillsWith(0))
        ? Optional.empty()
        : Optional.of("a padded element could be the maximum");
  }

  private static Optional<String> averageObstacle(Node node, Padding padding) {
    if (!padding.fillsWith(0)) {
      return Optional.of("the Pad does not fill with zeros");
    }
    return node.intAttribute("count_include_pad", 0) != 0 || Padding.isZero(padding.own())
        ? Optional.empty()
        : Optional.of("it counts the Pad's zeros but not its own padding");
  }

  /** Every window must still hold an element of the input, and there must be as many windows. */
  private static Optional<String> windowObstacle(Node node, long[] pads) {
    if (node.intAttribute("ceil_mode", 0) != 0) {
      return Optional.of("with ceil_mode, a window may not start in the pool's own padding");
    }
    if (node.intsAttribute("dilations").stream()
        .flatMapToLong(Arrays::stream)
        .anyMatch(d -> d > 1)) {
      return Optional.of("a dilated window could hold padding alone");
    }
    long[] kernel = node.intsAttribute("kernel_shape").orElse(new long[0]);
    boolean fits =
        2 * kernel.length == pads.length
            && IntStream.range(0, pads.length).allMatch(i -> pads[i] < kernel[i % kernel.length]);
    return fits ? Optional.empty() : Optional.of("the padding would be as wide as the kernel");
  }
}
