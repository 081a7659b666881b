package io.lathe.internal.plan;

import io.lathe.internal.tuning.Allowance;
import io.lathe.internal.tuning.Tuning;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** A request whose parts are all at hand. */
public record BuildInputs(
    Model original,
    Model rewritten,
    List<Map<String, Tensor>> samples,
    Profile profile,
    Duration budget,
    Progress progress,
    Tuning tuning,
    Allowance allowance,
    List<Map<String, Tensor>> spread)
    implements BuildRequest {
  public BuildInputs(
      Model original,
      Model rewritten,
      List<Map<String, Tensor>> samples,
      Profile profile,
      Duration budget,
      Progress progress,
      Tuning tuning,
      Allowance allowance) {
    this(original, rewritten, samples, profile, budget, progress, tuning, allowance, List.of());
  }

  public BuildInputs(
      Model original,
      Model rewritten,
      List<Map<String, Tensor>> samples,
      Profile profile,
      Duration budget,
      Progress progress,
      Tuning tuning) {
    this(original, rewritten, samples, profile, budget, progress, tuning, Allowance.NONE);
  }

  public BuildInputs(
      Model original,
      Model rewritten,
      List<Map<String, Tensor>> samples,
      Profile profile,
      Duration budget,
      Progress progress) {
    this(original, rewritten, samples, profile, budget, progress, Tuning.DEFAULT);
  }
}
