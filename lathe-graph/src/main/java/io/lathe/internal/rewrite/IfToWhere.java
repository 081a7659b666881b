package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.Operators;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/**
 * Computes both branches of an If and selects between their results, where they are cheap, cannot
 * fail and agree in shape. A device then need not wait for the host to read the condition.
 *
 * <pre>
 * y = If[then: Relu(x), else: Neg(x)](c)   →   y = Where(c, Relu(x), Neg(x))
 * </pre>
 */
final class IfToWhere implements Rule {
  /** What every runtime's Where takes. */
  private static final Set<DataType> SELECTABLE =
      Set.of(DataType.FLOAT32, DataType.INT32, DataType.INT64);

  private static final int OPSET_WITH_WHERE = 9;

  @Override
  public String name() {
    return "if-to-where";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    if (!node.is("If") || graph.opset() < OPSET_WITH_WHERE) {
      return Outcome.NO_MATCH;
    }
    Optional<Shape> condition = graph.shape(node.input(0)).filter(shape -> shape.size() == 1);
    Optional<Graph> then = Branches.of(node, true);
    Optional<Graph> otherwise = Branches.of(node, false);
    if (condition.isEmpty() || then.isEmpty() || otherwise.isEmpty()) {
      return Outcome.NO_MATCH;
    }
    // Where would broadcast a result to the other's shape, or to the condition's rank.
    Optional<List<TensorType>> types =
        resultsIfHarmless(then.get(), graph)
            .filter(
                all -> all.stream().allMatch(type -> isSelectable(type, condition.get(), graph)));
    if (types.isEmpty() || !types.equals(resultsIfHarmless(otherwise.get(), graph))) {
      return Outcome.NO_MATCH;
    }
    List<Node> nodes = new ArrayList<>();
    List<String> ifTrue = Branches.hoist(then.get(), graph, nodes);
    List<String> ifFalse = Branches.hoist(otherwise.get(), graph, nodes);
    for (int i = 0; i < node.outputs().size(); i++) {
      List<String> from = List.of(node.input(0), ifTrue.get(i), ifFalse.get(i));
      List<String> to = List.of(node.outputs().get(i));
      nodes.add(new Node(graph.freshName(node.name()), "", "Where", from, to, Map.of()));
    }
    graph.replace(node, nodes);
    return Outcome.APPLIED;
  }

  /** Derives the types of a branch's results, as those that it declares may be for other shapes. */
  private static Optional<List<TensorType>> resultsIfHarmless(Graph branch, GraphEditor graph) {
    Map<String, TensorType> own = new HashMap<>();
    branch.initializers().forEach((name, tensor) -> own.put(name, tensor.type()));
    Function<String, Optional<TensorType>> types =
        value -> Optional.ofNullable(own.get(value)).or(() -> graph.type(value));
    for (Node node : branch.nodes()) {
      if (!Operators.isHarmless(node)) {
        return Optional.empty();
      }
      TensorType type = graph.infer(node, types).get(node.output());
      // The operands of a node without a shape may not broadcast in this call.
      if (type == null || graph.sizes(type).isEmpty()) {
        return Optional.empty();
      }
      own.put(node.output(), type);
    }
    return Optional.of(branch.outputs().stream().map(types).flatMap(Optional::stream).toList())
        .filter(all -> all.size() == branch.outputs().size());
  }

  private static boolean isSelectable(TensorType type, Shape condition, GraphEditor graph) {
    return SELECTABLE.contains(type.dataType())
        && graph.sizes(type).filter(sizes -> sizes.rank() >= condition.rank()).isPresent();
  }
}
