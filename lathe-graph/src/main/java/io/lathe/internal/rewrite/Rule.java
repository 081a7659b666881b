package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Node;

/** One rewrite. A rule holds no state, and edits the graph only when it reports that it applied. */
public interface Rule {
  /** Returns the name in reports. */
  String name();

  /** Tries the rule at the last node of its pattern. */
  Outcome apply(Node node, GraphEditor graph);
}
