package io.lathe.internal.select;

import io.lathe.error.LatheException;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.tuning.Tuning;
import io.lathe.internal.verify.QuantizerCuts;
import io.lathe.internal.verify.UnlikeCheck;
import io.lathe.internal.verify.UnlikeInputs;
import io.lathe.internal.verify.Verifier;
import io.lathe.internal.workload.Case;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** What a plan must pass beyond the workload's own inputs, before it is timed. */
final class FurtherChecks {
  private final Model original;
  private final UnlikeCheck unlike;
  private final Tuning tuning;
  private final ProgressLog journal;
  private final Map<String, UnlikeCheck.Outcome> outcomes = new HashMap<>();
  private final Set<String> cutFor = new HashSet<>();
  private @Nullable Cut cut;

  private record Cut(QuantizerCuts cuts, Model rewritten) {}

  FurtherChecks(Model original, UnlikeInputs inputs, Tuning tuning, ProgressLog journal) {
    this.original = original;
    this.unlike = new UnlikeCheck(original, inputs, UnaryOperator.identity());
    this.tuning = tuning;
    this.journal = journal;
  }

  /** Rejects a plan that has passed on the workload's inputs, if it fails one of these checks. */
  void apply(CandidateRun candidateRun, Tolerance tolerance) {
    candidateRun.verifyFurther(plan -> onUnlikeInputs(candidateRun.provider(), plan, tolerance));
    Precision precision = candidateRun.provider().precision();
    boolean needsLeeway =
        tolerance.leeway().l2Limit(precision).isPresent()
            && candidateRun.checks().stream()
                .anyMatch(check -> check.result().relativeL2() > Tolerance.usualLimit(precision));
    if (needsLeeway) {
      candidateRun.verifyFurther(_ -> betweenQuantizers(candidateRun.provider(), tolerance));
    }
  }

  private Optional<Verifier.Check> onUnlikeInputs(
      Provider provider, Plan plan, Tolerance tolerance) {
    UnlikeCheck.Claim claim =
        new UnlikeCheck.Claim(
            provider.precision(), provider.hasFullRange(), provider.compileTime().isZero());
    UnlikeCheck.Outcome outcome = unlike.run(plan, claim, tolerance);
    if (outcome.fault().isPresent()) {
      UnlikeCheck.Fault fault = outcome.fault().get();
      return Optional.of(failed(unlike.describe(fault), fault.result().outputs()));
    }
    outcomes.put(provider.name(), outcome);
    return Optional.empty();
  }

  /** Says what a plan that has passed was tried on. */
  void tell(CandidateRun candidateRun) {
    candidateRun.routing().ifPresent(routing -> routing.members().forEach(this::tell));
    String name = candidateRun.name();
    UnlikeCheck.Outcome outcome = outcomes.get(name);
    if (outcome == null) {
      return;
    }
    if (!outcome.passed().isEmpty()) {
      journal.notice(
          "%s also passed on inputs with %s".formatted(name, unlike.describe(outcome.passed())));
    }
    if (!outcome.powerless().isEmpty()) {
      journal.notice(
          "%s was not judged on inputs where %s alone can move the model past the limit: those with %s"
              .formatted(
                  name, candidateRun.provider().precision(), unlike.describe(outcome.powerless())));
    }
    if (!outcome.refused().isEmpty()) {
      journal.warn(
          "%s refuses inputs that the model accepts: those with %s"
              .formatted(name, unlike.describe(outcome.refused())));
    }
    if (cutFor.contains(name) && cut().cuts().count() == 0) {
      journal.notice(
          name
              + " needs the wider limit, so it was also held to the usual one with no activation rounded");
    } else if (cutFor.contains(name)) {
      journal.notice(
          "%s needs the wider limit, so it was also held to the usual one at each of %s quantizers, on the reference's own integers"
              .formatted(name, cut().cuts().count()));
    }
  }

  /** A plan shows no inner value, so its provider builds one more, of the model as it is cut. */
  private Optional<Verifier.Check> betweenQuantizers(Provider provider, Tolerance tolerance) {
    journal.step("Verifying " + provider.name() + " between quantizers", 0, 1);
    Optional<String> fault;
    try {
      Cut made = cut();
      try (Plan plan = provider.build(request(made)).plan()) {
        fault =
            made.cuts()
                .fault(plan, provider.precision(), tolerance.mismatchShare())
                .map(why -> "between quantizers, on the reference's own integers: " + why);
      }
      cutFor.add(provider.name());
    } catch (LatheException e) {
      fault =
          Optional.of(
              "it needs a quantized model's wider limit, but cannot be checked between quantizers: "
                  + e.getMessage());
    }
    return fault.map(why -> failed(why, List.of()));
  }

  private Cut cut() {
    if (cut == null) {
      QuantizerCuts cuts = new QuantizerCuts(original, unlike.inputs().base());
      Rewriter rewriter = new Rewriter(new OrtEvaluator());
      cut = new Cut(cuts, Model.of(rewriter.rewrite(cuts.model().onnx()).model()));
    }
    return cut;
  }

  private BuildRequest request(Cut made) {
    return new BuildInputs(
        made.cuts().model(),
        made.rewritten(),
        List.of(Case.copy(made.cuts().inputs())),
        new Profile("Nothing was profiled.", List.of()),
        Duration.ZERO,
        Progress.NONE,
        tuning);
  }

  private Verifier.Check failed(String why, List<Parity.Output> outputs) {
    return new Verifier.Check(
        unlike.inputs().source().name(),
        Verifier.Check.DERIVED,
        false,
        new Parity.Result(outputs, Optional.of(why)));
  }
}
