package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Node;

/**
 * Moves zero padding into the Conv after it.
 *
 * <pre>
 * Conv[pads = p](Pad(x, q), W)   →   Conv[pads = p + q](x, W)
 * </pre>
 */
final class FoldPadIntoConv implements Rule {
  @Override
  public String name() {
    return "fold-pad-into-conv";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    Padding padding = node.is("Conv") ? Padding.before(node, graph).orElse(null) : null;
    if (padding == null) {
      return Outcome.NO_MATCH;
    }
    if (!padding.fillsWith(0)) {
      return Outcome.declined("the Pad does not fill with zeros");
    }
    return padding.obstacle().map(Outcome::declined).orElseGet(() -> padding.foldInto(node));
  }
}
