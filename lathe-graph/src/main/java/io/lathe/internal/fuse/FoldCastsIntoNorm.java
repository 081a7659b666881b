package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.Floats;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import io.lathe.tensor.DataType;
import java.util.List;

/**
 * Drops the casts with which a float16 model protects a norm, as a fused norm computes in float32.
 *
 * <pre>
 * float16(RmsNorm(float32(x), ones))   →   RmsNorm(x, ones)
 * </pre>
 */
final class FoldCastsIntoNorm implements Rule {
  @Override
  public String name() {
    return "fold-casts-into-norm";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    if (!node.is("Cast") || !PatternMatch.hasType(node.output(), DataType.FLOAT16, graph)) {
      return Outcome.NO_MATCH;
    }
    Node norm = graph.producer(node.input(0)).filter(NormPattern::isNorm).orElse(null);
    Node widen =
        norm == null ? null : PatternMatch.producer(norm.input(0), "Cast", graph).orElse(null);
    if (norm == null
        || widen == null
        || !NormPattern.isPlain(norm, graph)
        || graph.isShared(norm.output())
        || !PatternMatch.hasType(widen.input(0), DataType.FLOAT16, graph)) {
      return Outcome.NO_MATCH;
    }
    Splice splice = new Splice(node, graph);
    String ones =
        splice.constant(
            Floats.tensor(DataType.FLOAT16, splice.sizes(norm.input(1)).fixed(), _ -> 1));
    return splice.finish(splice.copy(norm, List.of(widen.input(0), ones)));
  }
}
