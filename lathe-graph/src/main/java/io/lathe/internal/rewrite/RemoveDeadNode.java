package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Node;

/**
 * Removes a node that nothing reads: no node, no subgraph and no caller.
 *
 * <pre>
 * t = Exp(x); y = Relu(x)   →   y = Relu(x)
 * </pre>
 */
final class RemoveDeadNode implements Rule {
  @Override
  public String name() {
    return "remove-dead-node";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    if (node.outputs().stream().anyMatch(graph::isUsed)) {
      return Outcome.NO_MATCH;
    }
    graph.remove(node);
    return Outcome.APPLIED;
  }
}
