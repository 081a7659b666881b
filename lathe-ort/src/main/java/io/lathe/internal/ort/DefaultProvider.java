package io.lathe.internal.ort;

import io.lathe.internal.role.ProviderRole;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The CPU baseline: ONNX Runtime as shipped, on the user's own model. */
public final class DefaultProvider extends OrtProvider {
  @Override
  public String name() {
    return "ort-default";
  }

  @Override
  public ProviderRole role() {
    return new ProviderRole.Standard();
  }

  @Override
  public boolean isBaseline() {
    return true;
  }

  @Override
  public Optional<Profile> profile(Model model, Map<String, Tensor> inputs, Progress progress) {
    return Optional.of(OrtProfiler.profile(model, inputs, progress));
  }

  @Override
  public Candidate build(BuildRequest request) {
    return OrtCandidate.of(new OrtRecipe(request.original(), SessionSettings.SHIPPED, List.of()));
  }
}
