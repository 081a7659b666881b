package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Node;

/**
 * Folds the addition or subtraction of a constant per channel into a Conv, ConvTranspose or Gemm.
 *
 * <pre>
 * Conv(x, W, b) ± t   →   Conv(x, W, b ± t)
 * t − Conv(x, W, b)   →   Conv(x, −W, t − b)
 * </pre>
 */
final class FoldBias implements Rule {
  @Override
  public String name() {
    return "fold-bias";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    LayerAndConstant match =
        node.is("Add") || node.is("Sub") ? LayerAndConstant.of(node, graph).orElse(null) : null;
    if (match == null) {
      return Outcome.NO_MATCH;
    }
    double[] terms = match.perChannel().orElse(null);
    if (terms == null) {
      return LayerAndConstant.NOT_PER_CHANNEL;
    }
    double layerSign = node.is("Sub") && !match.layerFirst() ? -1 : 1;
    double termSign = node.is("Sub") && match.layerFirst() ? -1 : 1;
    LinearLayer layer = match.layer();
    return layer.absorb(
        node, layer.each(_ -> layerSign), layer.each(c -> termSign * terms[c]), graph);
  }
}
