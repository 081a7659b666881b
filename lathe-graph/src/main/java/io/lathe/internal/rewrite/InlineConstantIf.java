package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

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
            .flatMap(condition -> Branches.of(node, !Floats.isAllZero(condition)));
    if (taken.isEmpty()) {
      return Outcome.NO_MATCH;
    }
    List<Node> nodes = new ArrayList<>();
    List<String> results = Branches.hoist(taken.get(), graph, nodes);
    for (int i = 0; i < node.outputs().size(); i++) {
      List<String> from = List.of(results.get(i));
      List<String> to = List.of(node.outputs().get(i));
      nodes.add(new Node(graph.freshName(node.name()), "", "Identity", from, to, Map.of()));
    }
    graph.replace(node, nodes);
    return Outcome.APPLIED;
  }
}
