package io.lathe.internal.noise;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Finds the outputs that two right runs need not agree on. */
public final class RandomOutputs {
  private RandomOutputs() {}

  public static List<String> randomOutputs(Graph graph) {
    Set<String> random = new HashSet<>();
    for (Node node : graph.nodes()) {
      if (draws(node, graph) || Subgraphs.reads(node).stream().anyMatch(random::contains)) {
        node.outputs().stream().filter(value -> !value.isEmpty()).forEach(random::add);
      }
    }
    return graph.outputs().stream().filter(random::contains).toList();
  }

  private static boolean draws(Node node, Graph graph) {
    if (node.is("Dropout")) {
      return node.hasInput(2) && !isFalse(node.input(2), graph);
    }
    return node.op().startsWith("Random")
        || node.is("Bernoulli")
        || node.is("Multinomial")
        || Subgraphs.of(node).stream()
            .anyMatch(body -> body.nodes().stream().anyMatch(inner -> draws(inner, body)));
  }

  private static boolean isFalse(String value, Graph graph) {
    return graph.constant(value).filter(flag -> flag.getDouble(0) == 0).isPresent();
  }
}
