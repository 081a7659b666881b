package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Node;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/**
 * Computes once what two nodes compute from the same operands and attributes.
 *
 * <pre>
 * a = Exp(x); b = Exp(x); y = Add(a, b)   →   a = Exp(x); y = Add(a, a)
 * </pre>
 */
final class MergeDuplicateNodes implements Rule {
  @Override
  public String name() {
    return "merge-duplicate-nodes";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    // Quantizers give each layer its own DequantizeLinear, by which runtimes then find the layer.
    if (!Computation.isPure(node) || node.is("DequantizeLinear")) {
      return Outcome.NO_MATCH;
    }
    Optional<Node> twin = graph.twin(node);
    if (twin.isEmpty()) {
      return Outcome.NO_MATCH;
    }
    Map<String, String> sources = new LinkedHashMap<>();
    for (int i = 0; i < node.outputs().size(); i++) {
      sources.put(node.outputs().get(i), twin.get().outputs().get(i));
    }
    sources.remove("");
    return graph.bypass(node, sources);
  }
}
