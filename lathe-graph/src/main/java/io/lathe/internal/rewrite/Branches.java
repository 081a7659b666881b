package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** Moves the branches of an If into the graph around it. */
final class Branches {
  private Branches() {}

  /** Returns the branch that an If takes on this condition, if it has the node's outputs. */
  static Optional<Graph> of(Node node, boolean condition) {
    return node.attribute(condition ? "then_branch" : "else_branch", Attribute.Subgraph.class)
        .map(Attribute.Subgraph::value)
        .filter(body -> body.outputs().size() == node.outputs().size());
  }

  /** Adds a branch's nodes to the list under new names, and returns the names of its results. */
  static List<String> hoist(Graph branch, GraphEditor graph, List<Node> nodes) {
    // Other subgraphs may use the branch's names, which must not become visible to them.
    Map<String, String> renames = new HashMap<>();
    branch.initializers().forEach((name, t) -> renames.put(name, graph.addConstant(name, t)));
    Subgraphs.definitions(branch).forEach(name -> renames.computeIfAbsent(name, graph::freshName));
    UnaryOperator<String> rename = value -> renames.getOrDefault(value, value);
    for (Node inner : branch.nodes()) {
      Node moved =
          new Node(
              graph.freshName(inner.name()),
              inner.domain(),
              inner.op(),
              inner.inputs().stream().map(rename).toList(),
              inner.outputs().stream().map(rename).toList(),
              inner.attributes());
      nodes.add(Subgraphs.renameCaptures(moved, renames));
    }
    return branch.outputs().stream().map(rename).toList();
  }
}
