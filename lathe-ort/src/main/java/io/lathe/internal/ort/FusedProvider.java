package io.lathe.internal.ort;

import io.lathe.error.UnavailableException;
import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;

/** The tuned sessions, with ONNX Runtime's own operators for the parts of a transformer. */
public final class FusedProvider extends TunedProvider {
  @Override
  public String name() {
    return "ort-fused";
  }

  /** ONNX Runtime finds the usual norms and GELUs by itself, so only attention is worth a race. */
  @Override
  public boolean appliesTo(Model model) {
    return !takesContainers(model) && Transformers.mayHaveDecomposedAttention(model.onnx());
  }

  @Override
  public Candidate build(BuildRequest request) {
    OnnxModel model = request.rewritten().onnx();
    Rewriter rewriter = new Rewriter(new OrtEvaluator());
    boolean found =
        request.samples().stream()
            .map(sample -> rewriter.fixShapes(model, OrtPlan.shapesOf(sample)).model())
            .flatMap(fixed -> Transformers.recognize(fixed).graph().nodes().stream())
            .anyMatch(node -> node.domain().equals(Transformers.DOMAIN));
    if (!found) {
      throw new UnavailableException("the model has no attention, norm or GELU in a known form");
    }
    return buildVariants(
        request, fixed -> Transformers.forOnnxRuntime(Transformers.recognize(fixed)));
  }
}
