package io.lathe.internal.ort;

import io.lathe.error.UnavailableException;
import io.lathe.internal.pack.PackedModel;
import io.lathe.internal.pack.Packer;
import io.lathe.internal.pack.Packing;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * ONNX Runtime on the real tokens of a batch alone, where the graph proves that this is the same.
 */
public final class PackedProvider extends OrtProvider {
  @Override
  public String name() {
    return "ort-packed";
  }

  @Override
  public boolean appliesTo(Model model) {
    return Packer.mayHavePadding(model.onnx());
  }

  @Override
  public Candidate build(BuildRequest request) {
    Model model = request.rewritten();
    List<Map<String, Tensor>> calls =
        Stream.concat(request.samples().stream(), request.spread().stream()).toList();
    PackedModel packed =
        switch (new Packer(new Rewriter(new OrtEvaluator())).pack(model.onnx(), calls)) {
          case Packing.Packed(PackedModel found) -> found;
          case Packing.Declined(String reason, _) ->
              throw new UnavailableException("the model cannot be packed: " + reason);
        };
    OrtPackedModel standard = OrtPackedModel.of(packed);
    Map<String, Tensor> sample =
        calls.stream()
            .flatMap(call -> standard.feeds(call).stream())
            .findFirst()
            .orElseThrow(
                () ->
                    new UnavailableException(
                        "no call of the workload has a mask that can be packed"));
    SessionSettings tuned =
        TunedProvider.tune(
            Model.of(standard.onnx()),
            List.of(),
            sample,
            SessionSettings.REWRITTEN,
            request.budget(),
            request.progress());
    OrtRecipe padded = new OrtRecipe(model, SessionSettings.REWRITTEN.withoutSpinning(), List.of());
    return new PackedPlan(padded, standard, tuned).asCandidate();
  }

  @Override
  public Plan open(Path folder, OpenOptions options) {
    return PackedPlan.read(folder, options);
  }
}
