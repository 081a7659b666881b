package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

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
    Tensor value = tensor(node.attributes().values().iterator().next());
    if (value == null) {
      return Outcome.declined("it is sparse");
    }
    graph.fold(node, Map.of(node.output(), value));
    return Outcome.APPLIED;
  }

  private static @Nullable Tensor tensor(Attribute attribute) {
    return switch (attribute) {
      case Attribute.Dense(Tensor value) -> value;
      case Attribute.Int(long value) -> Tensor.ofLongs(Shape.of(), value);
      case Attribute.Real(float value) -> Tensor.of(Shape.of(), value);
      case Attribute.Text(String value) -> Tensor.ofStrings(Shape.of(), List.of(value));
      case Attribute.Texts(List<String> all) -> Tensor.ofStrings(Shape.of(all.size()), all);
      case Attribute.Ints(List<Long> all) ->
          Tensor.ofLongs(Shape.of(all.size()), all.stream().mapToLong(Long::longValue).toArray());
      case Attribute.Reals(List<Float> all) ->
          Floats.tensor(DataType.FLOAT32, Shape.of(all.size()), i -> all.get((int) i));
      case Attribute.Subgraph _, Attribute.Other _ -> null;
    };
  }
}
