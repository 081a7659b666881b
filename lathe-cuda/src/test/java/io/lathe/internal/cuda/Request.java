package io.lathe.internal.cuda;

import io.lathe.internal.kernel.Case;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** What the optimizer would ask of a provider. */
record Request(
    Model original,
    Model rewritten,
    List<Map<String, Tensor>> samples,
    Profile profile,
    Duration budget,
    Progress progress)
    implements BuildRequest {

  static Request untuned(Case test, Progress progress) {
    Model model = Model.of(test.model());
    return new Request(
        model, model, List.of(test.inputs()), new Profile("", List.of()), Duration.ZERO, progress);
  }
}
