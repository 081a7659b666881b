package io.lathe.internal.ort;

import io.lathe.internal.graph.OnnxModel;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.tensor.Tensor;
import java.util.Map;

/** The oracle: ONNX Runtime on the CPU, with its optimizations off. */
public final class Reference {
  private Reference() {}

  /**
   * Opens a model, from the user's own file where there is one, so that a fault in Lathe's reader
   * or writer cannot hide by being on both sides of a comparison.
   *
   * @throws io.lathe.error.BadInputException if ONNX Runtime refuses the model
   */
  public static Plan open(Model model) {
    return OrtPlan.of(model, setup());
  }

  /** Runs a model once whose outputs need no declared type, such as another's inner values. */
  public static Map<String, Tensor> values(OnnxModel model, Map<String, Tensor> inputs) {
    try (Runner runner = Runner.loaded(Model.of(model), setup())) {
      return runner.run(inputs);
    }
  }

  private static Setup setup() {
    return new Stoppable("the reference", SessionSettings.UNOPTIMIZED.withoutSpinning());
  }
}
