package io.lathe.internal.cuda;

import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import java.time.Duration;
import java.util.List;

/** What the optimizer would ask of a provider. */
final class Request {
  private Request() {}

  static BuildRequest untuned(ModelCase test, Progress progress) {
    Model model = Model.of(test.model());
    return new BuildInputs(
        model, model, List.of(test.inputs()), new Profile("", List.of()), Duration.ZERO, progress);
  }
}
