package io.lathe.internal.worker;

import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.tuning.Tuning;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** Builds a {@link Faulty} candidate in a worker, without the optimizer. */
final class Requests {
  private Requests() {}

  /**
   * The budget is added to the limit on a build, so a long one keeps a slow machine from failing.
   */
  static RemoteCandidate build(
      Workers workers,
      Faulty provider,
      Map<String, String> script,
      Duration budget,
      Progress progress) {
    return (RemoteCandidate)
        workers
            .isolate(provider.getClass(), provider.withOptions(script), script)
            .build(of(budget, progress));
  }

  static BuildRequest of(Duration budget, Progress progress) {
    Profile none = new Profile("none", List.of());
    return new BuildInputs(
        Faulty.MODEL, Faulty.MODEL, List.of(Faulty.SAMPLE), none, budget, progress, Tuning.DEFAULT);
  }
}
