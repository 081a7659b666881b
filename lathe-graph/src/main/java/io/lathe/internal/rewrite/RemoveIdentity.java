package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Node;

/**
 * Removes an Identity. Where it names a graph output, its producer takes that name.
 *
 * <pre>
 * i = Identity(x); y = Relu(i)   →   y = Relu(x)
 * </pre>
 */
final class RemoveIdentity implements Rule {
  @Override
  public String name() {
    return "remove-identity";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    return node.is("Identity") ? graph.bypass(node, node.input(0)) : Outcome.NO_MATCH;
  }
}
