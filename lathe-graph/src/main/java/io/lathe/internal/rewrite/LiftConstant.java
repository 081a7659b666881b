package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.ConstantNodes;
import io.lathe.tensor.Tensor;
import java.util.Map;

/**
 * Turns a Constant node into an initializer, so that other rules meet one kind of constant.
 *
 * <pre>
 * c = Constant[value_ints = [2, 3]]()   →   initializer c = [2, 3]
 * </pre>
 */
final class LiftConstant implements Rule {
  @Override
  public String name() {
    return "lift-constant";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    if (!node.is("Constant") || node.attributes().size() != 1) {
      return Outcome.NO_MATCH;
    }
    Tensor value = ConstantNodes.value(node).orElse(null);
    if (value == null) {
      return Outcome.declined("it is sparse");
    }
    graph.fold(node, Map.of(node.output(), value));
    return Outcome.APPLIED;
  }
}
