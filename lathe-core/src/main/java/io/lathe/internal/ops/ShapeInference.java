package io.lathe.internal.ops;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * Derives each value's type from the types of the model's inputs.
 *
 * <p>A result holds for every call that succeeds; what is in doubt is left unknown. Inference does
 * not validate: an unknown operator or an invalid node costs knowledge, and throws nothing.
 */
public final class ShapeInference {
  private ShapeInference() {}

  /**
   * Returns the model with the types of its graph and subgraphs derived afresh. The types that it
   * had serve only where no rule applies, and to name those axes of outputs that stay unknown.
   */
  public static OnnxModel infer(OnnxModel model) {
    Declarations trusting = Declarations.of(model.graph());
    Graph graph = infer(model, trusting);
    return model.withGraph(trusting.misled() ? infer(model, Declarations.distrusted()) : graph);
  }

  /**
   * Returns the types of those outputs of one node for which a rule gives one.
   *
   * @param types what is known of a value that the node reads
   * @param constants a value's contents, if no call can change them
   */
  public static Map<String, TensorType> infer(
      Node node,
      int opset,
      Function<String, Optional<TensorType>> types,
      Function<String, Optional<Tensor>> constants) {
    // One fact for each value, so that its open axes are known to be the same ones each time.
    Map<String, Optional<Fact>> operands = new HashMap<>();
    Scope scope =
        new Scope(
            opset,
            Declarations.distrusted(),
            name ->
                operands.computeIfAbsent(
                    name,
                    _ ->
                        constants
                            .apply(name)
                            .map(Fact::of)
                            .or(() -> types.apply(name).map(Fact::of))));
    scope.infer(node, Map.of());
    Map<String, TensorType> outputs = new LinkedHashMap<>();
    for (String output : node.outputs()) {
      if (!output.isEmpty()) {
        scope.fact(output).ifPresent(fact -> outputs.put(output, fact.toType()));
      }
    }
    return outputs;
  }

  private static Graph infer(OnnxModel model, Declarations declarations) {
    return new Scope(model.opset(), declarations, _ -> Optional.empty())
        .infer(model.graph(), Fact::of);
  }
}
