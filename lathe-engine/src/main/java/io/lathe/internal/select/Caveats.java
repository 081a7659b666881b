package io.lathe.internal.select;

import io.lathe.internal.parity.Parity;
import io.lathe.internal.parity.QuantizedTolerance;
import io.lathe.internal.report.Mixture;
import io.lathe.internal.report.Report;
import io.lathe.internal.verify.BlindSpots;
import io.lathe.internal.verify.Oracle;
import io.lathe.internal.workload.Case;
import io.lathe.plan.Device;
import io.lathe.plan.Precision;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Tells the user what a decision rests on, where that is less than they may assume. */
record Caveats(
    Settings settings,
    List<Case> cases,
    Rules rules,
    ReferenceOutputs reference,
    ProgressLog journal) {
  private static final double NOISY_SPREAD = 1.3;

  void tell(List<CandidateRun> candidateRuns, Optional<Selection> last) {
    last.ifPresent(this::warnOfWeakEvidence);
    tellOfLossyPlans(candidateRuns, last.flatMap(Selection::winner));
    tellOfLeeway(candidateRuns);
    reference.noise().describe().ifPresent(journal::warn);
    last.flatMap(Selection::winner).ifPresent(winner -> reference.further().tell(winner));
  }

  private void warnOfWeakEvidence(Selection selection) {
    Precision loosest =
        selection.race().keySet().stream()
            .map(each -> each.provider().precision())
            .max(Comparator.naturalOrder())
            .orElseThrow();
    Device device = selection.race().keySet().iterator().next().provider().device();
    if (Oracle.isUsers(cases)
        && cases.stream()
            .allMatch(each -> Parity.identical(each.sample(), cases.getFirst().sample()))) {
      journal.warn(
          "the plan was checked on one sample only: add cases with other inputs and their outputs, at weight 0 if they are not traffic");
    }
    for (Oracle.Answers each : reference.answers()) {
      String prefix = cases.size() > 1 ? "in case '" + each.name() + "', " : "";
      (Oracle.isUsers(cases)
              ? BlindSpots.ofSample(each, loosest, settings.tolerance())
              : BlindSpots.of(each, loosest, reference.tolerance(device)))
          .forEach(warning -> journal.warn(prefix + warning));
    }
    if (settings.quick()) {
      journal.warn(
          "this is a quick decision: the plan is verified, but was timed on so few calls that another may be faster");
    } else if (selection.race().values().stream().anyMatch(each -> each.spread() > NOISY_SPREAD)) {
      journal.warn(
          "times varied widely between rounds; if the machine was busy, optimize again when it is quiet, as another plan may then win");
    }
    selection
        .winner()
        .map(winner -> selection.raceOf(winner).get(winner))
        .map(timings -> new Mixture(timings.cases()))
        .filter(calls -> rules.watchesTail() && !calls.supports(0.99))
        .ifPresent(
            calls ->
                journal.warn(
                    "P99 rests on only %s calls, so it may be too low"
                        .formatted(calls.calls().count())));
  }

  private void tellOfLossyPlans(List<CandidateRun> candidateRuns, Optional<CandidateRun> winner) {
    for (Precision allowed : settings.tolerance().lossy()) {
      if (!settings.lossyOnlyShown()
          && candidateRuns.stream().noneMatch(each -> each.provider().precision() == allowed)) {
        journal.notice(
            "no provider offers %s for this model and device".formatted(Report.label(allowed)));
      }
    }
    if (winner.filter(each -> each.provider().precision().isLossy()).isPresent()
        && settings.calibration().calls().isEmpty()) {
      journal.warn(
          "the plan is lossy, and was judged on the workload's inputs alone: give more real ones with --calibration");
    }
  }

  private void tellOfLeeway(List<CandidateRun> candidateRuns) {
    for (Device device : Device.values()) {
      List<Precision> checked =
          candidateRuns.stream()
              .filter(each -> each.provider().device() == device && !each.checks().isEmpty())
              .map(each -> each.provider().precision())
              .toList();
      if (!checked.isEmpty()) {
        QuantizedTolerance given = reference.tolerance(device).leeway();
        given.describe(checked).ifPresent(journal::notice);
        if (given.saturates() && device == Device.CPU) {
          journal.warn(QuantizedTolerance.SATURATION);
        }
      }
    }
  }
}
