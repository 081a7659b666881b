package io.lathe.internal.select;

import io.lathe.internal.measure.Clock;
import io.lathe.internal.report.Report;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.Mix;
import io.lathe.model.Model;
import io.lathe.plan.Candidate;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import java.util.List;

/** Takes a model to a decision: profile, rewrite, build, verify, measure, select. */
public record Pipeline(
    Settings settings, List<Provider> providers, Progress progress, Clock clock) {

  /** The winner, whose plan is open and the caller's to close, and the evidence. */
  public record Outcome(Candidate winner, Report report) {}

  /** Finds a plan for {@code model}, which is {@code original} or that with its defaults frozen. */
  public Outcome run(Model original, Model model, Mix workload) {
    Journal journal = new Journal(progress);
    List<Case> cases = workload.resolve(model, journal::notice);
    try (Contest contest = new Contest(this, original, model, workload, cases, journal)) {
      return contest.decide();
    }
  }

  /** Whether a provider is raced only when no other baseline on its device is valid. */
  public static boolean isReserve(Provider provider) {
    return provider.name().equals("ort-unoptimized");
  }
}
