package io.lathe.internal.workload;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.model.Model;
import java.util.List;

/** Inputs that are initializers too, which a call may override or leave out. */
public final class Defaults {
  private Defaults() {}

  /** Returns the model with each default as a constant, and without the input that it was for. */
  public static Model frozen(Model model) {
    Graph graph = model.onnx().graph();
    List<String> required =
        graph.inputs().stream().filter(name -> !graph.initializers().containsKey(name)).toList();
    if (required.size() == graph.inputs().size()) {
      return model;
    }
    Graph frozen = graph.withInputs(required, graph.initializers());
    return Model.of(ShapeInference.infer(model.onnx().withGraph(frozen)));
  }
}
