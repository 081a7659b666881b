package io.lathe.internal.select;

import io.lathe.error.UnavailableException;
import io.lathe.internal.measure.Clock;
import io.lathe.internal.noise.SeededNoise;
import io.lathe.internal.parity.QuantizedTolerance;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.Revalidation;
import io.lathe.internal.routing.RoutingProvider;
import io.lathe.internal.verify.Oracle;
import io.lathe.internal.verify.ReferenceNoise;
import io.lathe.internal.verify.SelfDistance;
import io.lathe.internal.verify.Verifier;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.Mix;
import io.lathe.model.Model;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Takes a model to a decision: profile, rewrite, build, verify, measure, select. */
public record Pipeline(
    Settings settings, List<Provider> providers, Progress progress, Clock clock) {

  /** The winner, whose plan is open and the caller's to close, and the evidence. */
  public record Outcome(Candidate winner, Report report) {}

  /**
   * The check of a stored plan, and if it passed, the open plan, which is the caller's to close.
   */
  public record Revalidated(Optional<Candidate> passed, Revalidation check) {}

  /**
   * Finds a plan for {@code model}, which is {@code original} or that with its defaults frozen.
   *
   * @throws io.lathe.error.NoPlanException with the report, if none meets the checks and limits
   */
  public Outcome run(Model original, Model model, Mix workload) {
    ProgressLog journal = new ProgressLog(progress);
    List<Case> cases = workload.resolve(SeededNoise.in(model), journal::notice);
    try (OptimizationRun optimization =
        new OptimizationRun(this, original, model, workload, cases, journal)) {
      return optimization.decide();
    }
  }

  /**
   * Checks the winner of an earlier run with the same arguments: parity on every case, the limits,
   * with opening as the set-up, and a short probe of its latency.
   *
   * @param open opens the stored plan with the provider that it is given; what it throws is a
   *     failed check
   */
  public Revalidated revalidate(
      Model original,
      Model model,
      Mix workload,
      Report stored,
      Function<Provider, Candidate> open) {
    Report.Row row =
        stored.candidates().stream()
            .filter(each -> each.name().equals(stored.selected()))
            .findFirst()
            .orElseThrow();
    Provider provider =
        row.routes().isEmpty()
            ? named(row.name())
            : new RoutingProvider(row.routes().stream().map(to -> named(to.candidate())).toList());
    List<Case> cases = workload.resolve(SeededNoise.in(model), _ -> {});
    PaddingPolicy padding = new PaddingPolicy(stored.policy().padding());
    CandidateRun candidateRun = new CandidateRun(provider);
    Revalidation check =
        new Revalidator(row, rules(workload, cases), clock)
            .check(
                candidateRun,
                () -> open.apply(provider),
                () ->
                    verifier(
                        padding.applyTo(SeededNoise.in(original)),
                        padding.applyTo(cases),
                        provider.device()));
    return new Revalidated(
        check.failure() == null ? Optional.of(candidateRun.candidate()) : Optional.empty(), check);
  }

  private Verifier verifier(Model original, List<Case> cases, Device device) {
    List<Oracle.Answers> answers = Oracle.answer(original, cases);
    QuantizedTolerance leeway = SelfDistance.measure(original, answers, settings.tolerance());
    return new Verifier(
        answers, settings.tolerance().with(leeway.on(device)), new ReferenceNoise(original.onnx()));
  }

  private Provider named(String name) {
    return providers.stream()
        .filter(provider -> provider.name().equals(name))
        .findFirst()
        .orElseThrow(() -> new UnavailableException("there is no provider '" + name + "'"));
  }

  Rules rules(Mix workload, List<Case> cases) {
    return new Rules(
        settings.on(workload).goal(),
        cases,
        workload.expectedCalls(),
        settings.lossyOnlyShown(),
        settings.quick());
  }
}
