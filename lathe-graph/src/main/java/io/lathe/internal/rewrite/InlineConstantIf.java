package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;

/**
 * Replaces an If whose condition is constant by the branch that it takes. Exporters write such
 * nodes for tests of a shape, such as squeezing an axis only when its size is 1.
 *
 * <pre>
 * y = If[then: Relu(x), else: Neg(x)](true)   →   y = Relu(x)
 * </pre>
 */
final class InlineConstantIf implements Rule {
  @Override
  public String name() {
    return "inline-constant-if";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    Optional<Graph> taken =
        Optional.of(node)
            .filter(candidate -> candidate.is("If"))
            .flatMap(_ -> graph.constant(node.input(0)))
            .filter(condition -> condition.shape().size() == 1)
            .map(condition -> Floats.isAllZero(condition) ? "else_branch" : "then_branch")
            .flatMap(key -> node.attribute(key, Attribute.Subgraph.class))
            .map(Attribute.Subgraph::value)
            .filter(body -> body.outputs().size() == node.outputs().size());
    if (taken.isEmpty()) {
      return Outcome.NO_MATCH;
    }
    Graph branch = taken.get();
    // Other subgraphs may use the branch's names, which must not become visible to them.
    Map<String, String> renames = new HashMap<>();
    branch.initializers().forEach((name, t) -> renames.put(name, graph.addConstant(name, t)));
    Subgraphs.definitions(branch).forEach(name -> renames.computeIfAbsent(name, graph::freshName));
    UnaryOperator<String> rename = value -> renames.getOrDefault(value, value);

    List<Node> nodes = new ArrayList<>();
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
    for (int i = 0; i < node.outputs().size(); i++) {
      List<String> from = List.of(rename.apply(branch.outputs().get(i)));
      List<String> to = List.of(node.outputs().get(i));
      nodes.add(new Node(graph.freshName(node.name()), "", "Identity", from, to, Map.of()));
    }
    graph.replace(node, nodes);
    return Outcome.APPLIED;
  }
}
