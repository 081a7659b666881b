package io.lathe.internal.compress;

import io.lathe.internal.graph.OnnxModel;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A model made ready for one method, which can be written with any of its layers left in FP32. */
public sealed interface Quantization permits StaticQuantization, LayerQuantization {
  /** Returns the names of the nodes that the method can quantize, in the graph's order. */
  List<String> layers();

  /**
   * Returns the model with all layers quantized but {@code wide}. It has the same signature, and
   * its nodes and values keep their names.
   */
  OnnxModel build(Set<String> wide);

  /**
   * Calibrates for static INT8 in QDQ form, safe on any CPU. Give it a rewritten model, whose
   * BatchNorms are folded and whose types are inferred.
   */
  static Quantization calibrated(
      OnnxModel model, List<Map<String, Tensor>> samples, Progress progress) {
    return Scheme.of(Scheme.Method.STATIC).prepare(model, samples, progress);
  }
}
