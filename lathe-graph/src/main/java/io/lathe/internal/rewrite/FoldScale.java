package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Node;

/**
 * Folds multiplication or division by a constant per channel into a Conv, ConvTranspose or Gemm.
 *
 * <pre>
 * Conv(x, W, b) · s   →   Conv(x, s·W, s·b)
 * Conv(x, W, b) / s   →   Conv(x, W/s, b/s)
 * </pre>
 */
final class FoldScale implements Rule {
  @Override
  public String name() {
    return "fold-scale";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    LayerAndConstant match =
        node.is("Mul") || node.is("Div") ? LayerAndConstant.of(node, graph).orElse(null) : null;
    if (match == null || (node.is("Div") && !match.layerFirst())) {
      return Outcome.NO_MATCH;
    }
    double[] factors = match.perChannel().orElse(null);
    if (factors == null) {
      return LayerAndConstant.NOT_PER_CHANNEL;
    }
    LinearLayer layer = match.layer();
    double[] scale = node.is("Div") ? layer.each(c -> 1 / factors[c]) : factors;
    return layer.absorb(node, scale, new double[layer.channels()], graph);
  }
}
