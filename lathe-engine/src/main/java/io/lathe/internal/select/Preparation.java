package io.lathe.internal.select;

import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.report.Report;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.tuning.Allowance;
import io.lathe.internal.tuning.Tuning;
import io.lathe.internal.util.Failures;
import io.lathe.internal.util.TimeLimit;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.Mix;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The profile and the rewritten model that providers build from. Both only help, so a failure in
 * either is a warning.
 */
public final class Preparation {
  private static final Profile NO_PROFILE = new Profile("No provider gave a profile.", List.of());

  private final Model model;
  private final List<Case> cases;
  private final ProgressLog journal;
  private Profile profile = NO_PROFILE;
  private Rewriter.Result rewritten;
  private boolean rewriteTried;
  private Optional<Throwable> failure = Optional.empty();
  private Optional<Rewriter.Result> ahead = Optional.empty();

  Preparation(Model model, List<Case> cases, ProgressLog journal) {
    this.model = model;
    this.cases = cases;
    this.journal = journal;
    this.rewritten = new Rewriter.Result(model.onnx(), Map.of(), List.of());
  }

  /** Returns what a provider builds from outside a contest, where nothing is profiled. */
  public static BuildRequest unprofiled(
      Model model, Mix workload, Duration budget, Tuning tuning, Progress progress) {
    List<Case> cases = workload.resolve(model, progress::notice);
    Model served = PaddingPolicy.of(model, cases, workload.goal(), progress::notice).applyTo(model);
    Preparation preparation = new Preparation(served, cases, new ProgressLog(progress));
    preparation.rewrite();
    // No worker is there to stop ONNX Runtime, which would fold the same constants.
    preparation
        .failure
        .filter(TimeLimit::isStop)
        .ifPresent(
            stop -> {
              throw Failures.unchecked(stop);
            });
    return preparation.request(budget, tuning, Allowance.NONE);
  }

  /** Profiles the heaviest case with the first of these providers that can. */
  void profile(List<CandidateRun> field) {
    journal.step("Profiling", 0, 1);
    Case heaviest = cases.stream().max(Comparator.comparingDouble(Case::weight)).orElseThrow();
    profile = NO_PROFILE;
    String problem = "";
    for (CandidateRun candidateRun : field) {
      Runnable work =
          () ->
              candidateRun
                  .provider()
                  .profile(model, Case.copy(heaviest.sample()), journal)
                  .ifPresent(given -> profile = given);
      problem = CandidateRun.guard(work).map(CandidateRun::describe).orElse(problem);
      if (!profile.equals(NO_PROFILE)) {
        return;
      }
    }
    if (!problem.isEmpty()) {
      journal.notice("profiling failed, so tuning goes without: " + problem);
    }
  }

  /** Does the work of {@link #rewrite} without a word, while the providers start. */
  void rewriteAhead() {
    if (!rewriteTried && ahead.isEmpty()) {
      ahead = Optional.of(applyRules());
    }
  }

  private Rewriter.Result applyRules() {
    return new Rewriter(new OrtEvaluator()).rewrite(model.onnx());
  }

  void rewrite() {
    if (rewriteTried) {
      return;
    }
    rewriteTried = true;
    journal.step("Rewriting", 0, 1);
    failure = CandidateRun.guard(() -> rewritten = ahead.orElseGet(this::applyRules));
    failure
        .map(CandidateRun::describe)
        .ifPresent(why -> journal.warn("rewriting failed, so the model is used as it is: " + why));
  }

  /** Returns a request with its own copies of the samples. */
  BuildRequest request(Duration budget, Tuning tuning, Allowance allowance) {
    List<Map<String, Tensor>> samples =
        cases.stream().map(each -> Case.copy(each.sample())).toList();
    return new BuildInputs(
        model,
        Model.of(rewritten.model()),
        samples,
        profile,
        budget,
        journal,
        tuning,
        allowance,
        Case.spread(cases));
  }

  Profile profile() {
    return profile;
  }

  Report.Rewrites rewrites() {
    return Report.Rewrites.of(model.onnx(), rewritten);
  }
}
