package io.lathe.internal.ort;

import io.lathe.model.Model;
import io.lathe.plan.Plan;

/** A rewritten model as it would be served, untuned: with all of ONNX Runtime's optimizations. */
public final class Optimized {
  private Optimized() {}

  /**
   * Opens a model.
   *
   * @throws io.lathe.error.BadInputException if ONNX Runtime refuses it
   */
  public static Plan open(Model model) {
    return OrtPlan.of(model, SessionSettings.REWRITTEN.withoutSpinning());
  }
}
