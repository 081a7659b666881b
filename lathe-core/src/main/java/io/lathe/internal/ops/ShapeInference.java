package io.lathe.internal.ops;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.OnnxModel;
import java.util.Optional;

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

  private static Graph infer(OnnxModel model, Declarations declarations) {
    return new Scope(model.opset(), AnyCall.INSTANCE, declarations, _ -> Optional.empty())
        .infer(model.graph(), Fact::of);
  }
}
