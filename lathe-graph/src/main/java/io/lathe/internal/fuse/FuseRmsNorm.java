package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;

/**
 * Recognises RMS normalization. A step that has another reader stays for that reader.
 *
 * <pre>
 * x / sqrt(mean(x²) + ε)   →   RmsNorm(x, ones)
 * </pre>
 */
final class FuseRmsNorm implements Rule {
  @Override
  public String name() {
    return "fuse-rms-norm";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    NormPattern norm = RootMeanSquare.match(node, graph).orElse(null);
    if (norm == null) {
      return Outcome.NO_MATCH;
    }
    Splice splice = new Splice(node, graph);
    return splice.finish(norm.emit(splice));
  }
}
