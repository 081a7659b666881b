package io.lathe.internal.rewrite;

import io.lathe.internal.graph.OnnxModel;
import io.lathe.tensor.Tensor;
import java.util.Map;

/** Computes the values that constant folding replaces nodes with. */
public interface ConstantEvaluator {
  /**
   * Runs a model that has no inputs, and returns its outputs by name.
   *
   * @throws io.lathe.error.LatheException if it cannot; the nodes then stay in the graph
   */
  Map<String, Tensor> evaluate(OnnxModel model);
}
