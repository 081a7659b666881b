package io.lathe.internal.ort;

import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.rewrite.ConstantEvaluator;
import io.lathe.model.Model;
import io.lathe.tensor.Tensor;
import java.util.Map;

/** Evaluates constants with the oracle's own kernels. It loads nothing before its first call. */
public final class OrtEvaluator implements ConstantEvaluator {
  /** Starting a thread pool would cost more than most evaluations. */
  private static final Setup SETTINGS =
      new Stoppable("constant folding", SessionSettings.UNOPTIMIZED.withThreads(1));

  @Override
  public Map<String, Tensor> evaluate(OnnxModel model) {
    try (Session session = Session.open(Model.of(model), SETTINGS)) {
      return session.run(Map.of());
    }
  }
}
