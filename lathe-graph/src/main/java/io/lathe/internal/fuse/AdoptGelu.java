package io.lathe.internal.fuse;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import java.util.List;
import java.util.Map;

/**
 * Takes over a GELU that is a single operator, of the standard or of ONNX Runtime.
 *
 * <pre>
 * Gelu(x)   →   Gelu(x)        BiasGelu(x, b), FastGelu(x, b)   →   Gelu(x + b)
 * </pre>
 */
final class AdoptGelu implements Rule {
  @Override
  public String name() {
    return "adopt-gelu";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    String form;
    if (node.is("Gelu")) {
      form = node.textAttribute("approximate", "none");
    } else if (PatternMatch.isContrib(node, "Gelu") || PatternMatch.isContrib(node, "BiasGelu")) {
      form = "none";
    } else if (PatternMatch.isContrib(node, "FastGelu")) {
      form = "tanh";
    } else {
      return Outcome.NO_MATCH;
    }
    if (!PatternMatch.isFusable(node.input(0), graph)
        || !(form.equals("none") || form.equals("tanh"))) {
      return Outcome.NO_MATCH;
    }
    Splice splice = new Splice(node, graph);
    String x = node.hasInput(1) ? splice.op("Add", node.input(0), node.input(1)) : node.input(0);
    return splice.finish(
        splice.fused("Gelu", Map.of("approximate", new Attribute.Text(form)), List.of(x)));
  }
}
