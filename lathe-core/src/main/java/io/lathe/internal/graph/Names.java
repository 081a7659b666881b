package io.lathe.internal.graph;

import java.util.Set;

/** Gives out names that no value or node of a graph has, in its subgraphs either. */
public final class Names {
  private final Set<String> taken;

  public Names(Graph graph) {
    taken = Subgraphs.definitions(graph);
    for (Node node : graph.nodes()) {
      taken.add(node.name());
      taken.addAll(Subgraphs.locals(node));
    }
  }

  public String fresh(String stem) {
    String name = stem;
    for (int attempt = 2; !taken.add(name); attempt++) {
      name = stem + "_" + attempt;
    }
    return name;
  }
}
