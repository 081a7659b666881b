package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Node;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Applies rules until none applies. Nodes are visited in topological order, and again only when an
 * edit touches them, so a graph takes about one pass however long its chains of rewrites are.
 */
final class Driver {
  private static final String UNUSED_INITIALIZERS = "remove-unused-initializer";

  private Driver() {}

  record Log(Map<String, Integer> hits, List<Rewriter.Declined> declined) {}

  static Log run(GraphEditor graph, List<Rule> rules) {
    Map<String, Integer> hits = new TreeMap<>();
    Map<String, List<Rewriter.Declined>> declined = new LinkedHashMap<>();
    int unused = graph.dropUnusedConstants();
    if (unused > 0) {
      hits.put(UNUSED_INITIALIZERS, unused);
    }
    for (Optional<Node> next = graph.next(); next.isPresent(); next = graph.next()) {
      Node node = next.get();
      declined.remove(node.name());
      if (node.outputs().stream().anyMatch(graph::isShadowed)) {
        // A rule may define a value earlier, where it would clash with the subgraph's own.
        continue;
      }
      for (Rule rule : rules) {
        Outcome outcome = rule.apply(node, graph);
        if (outcome instanceof Outcome.Applied) {
          hits.merge(rule.name(), 1, Integer::sum);
          declined.remove(node.name());
          break;
        }
        if (outcome instanceof Outcome.Declined(String reason)) {
          declined
              .computeIfAbsent(node.name(), _ -> new ArrayList<>())
              .add(new Rewriter.Declined(rule.name(), node.name(), reason));
        }
      }
    }
    graph.dropUnusedConstants();
    declined.keySet().removeIf(name -> !graph.hasNode(name));
    return new Log(hits, declined.values().stream().flatMap(List::stream).toList());
  }
}
