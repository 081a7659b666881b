package io.lathe.internal.ort;

import io.lathe.internal.role.ProviderRole;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import java.util.List;

/** The baseline for a model that ONNX Runtime's optimizations get wrong. */
public final class UnoptimizedProvider extends OrtProvider {
  @Override
  public String name() {
    return "ort-unoptimized";
  }

  @Override
  public Candidate build(BuildRequest request) {
    return OrtCandidate.of(
        new OrtRecipe(request.original(), SessionSettings.UNOPTIMIZED, List.of()));
  }

  @Override
  public ProviderRole role() {
    return new ProviderRole.Reserve();
  }
}
