package io.lathe.internal.cuda;

import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.lower.Lowering;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.tensor.Shape;
import java.util.Map;
import java.util.Optional;

/**
 * The way from a model to a schedule for one set of shapes. It needs no GPU.
 *
 * @param keepsNodes whether nodes that do real work stay as written, as a profile wants them
 */
record Frontend(Style style, boolean keepsNodes) {
  OnnxModel specialize(OnnxModel model, Map<String, Shape> shapes) {
    Rewriter rewriter = new Rewriter(new OrtEvaluator());
    OnnxModel fixed =
        (keepsNodes ? rewriter.fixShapes(model, shapes) : rewriter.specialize(model, shapes))
            .model();
    return Transformers.recognize(fixed);
  }

  Map<String, String> refusals(OnnxModel fixed) {
    return Lowering.refusals(fixed);
  }

  Schedule lower(OnnxModel fixed) {
    return Lowering.lower(fixed, style);
  }

  /** Returns the schedule of a model, if the GPU can run all of it. */
  Optional<Schedule> whole(OnnxModel model, Map<String, Shape> shapes) {
    try {
      return Optional.of(lower(specialize(model, shapes)));
    } catch (UnsupportedModelException needsFallback) {
      return Optional.empty();
    }
  }
}
