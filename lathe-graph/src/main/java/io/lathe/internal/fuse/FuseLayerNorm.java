package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;

/**
 * Recognises layer normalization. A step that has another reader stays for that reader.
 *
 * <pre>
 * c = x − mean(x); c / sqrt(mean(c²) + ε)   →   LayerNorm(x, ones)
 * </pre>
 */
final class FuseLayerNorm implements Rule {
  @Override
  public String name() {
    return "fuse-layer-norm";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    NormPattern rms = RootMeanSquare.match(node, graph).orElse(null);
    Node centre =
        rms == null ? null : PatternMatch.producer(rms.input(), "Sub", graph).orElse(null);
    if (rms == null || centre == null) {
      return Outcome.NO_MATCH;
    }
    String x = centre.input(0);
    RootMeanSquare.Mean expected = new RootMeanSquare.Mean(x, rms.axes());
    if (!PatternMatch.keepsShape(centre, x, graph)
        || RootMeanSquare.mean(centre.input(1), graph).filter(expected::equals).isEmpty()) {
      return Outcome.NO_MATCH;
    }
    Splice splice = new Splice(node, graph);
    return splice.finish(
        new NormPattern(NormPattern.LAYER, x, rms.axes(), rms.epsilon()).emit(splice));
  }
}
