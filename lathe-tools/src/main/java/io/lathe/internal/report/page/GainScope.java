package io.lathe.internal.report.page;

import io.lathe.internal.measure.Speedup;
import io.lathe.internal.report.Evidence;
import io.lathe.internal.report.Report;
import io.lathe.internal.text.Numbers;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Says for which shapes and how many callers a report's result holds. */
final class GainScope {
  /** Lists longer than this are left to the table of cases. */
  private static final int NAMED = 4;

  private final Report report;
  private final Evidence evidence;
  private final List<Report.Traffic> traffic;

  private GainScope(Report report) {
    this.report = report;
    this.evidence = new Evidence(report);
    this.traffic =
        report.workload().stream()
            .filter(each -> each.weight() > 0)
            .sorted(Comparator.comparingDouble(Report.Traffic::weight).reversed())
            .toList();
  }

  /** Returns a few sentences, or nothing if no plan was selected. */
  static Optional<String> of(Report report) {
    GainScope scope = new GainScope(report);
    return scope.evidence.row(report.selected()).map(scope::describe);
  }

  private String describe(Report.Row winner) {
    String subject =
        evidence
            .confirmed()
            .map(gain -> "The %s gain of ".formatted(Numbers.ratio(gain.ratio())))
            .orElse(evidence.speedup(winner) == null ? "The choice of " : "The gain of ");
    return "%s holds for one caller at a time, on %s.%s Other shapes and concurrent callers may rank the plans differently: lathe bench times them."
        .formatted(subject + winner.name(), shapes(), losses(winner));
  }

  private String shapes() {
    if (traffic.size() == 1) {
      return inputs(traffic.getFirst());
    }
    List<String> cases =
        traffic.stream()
            .map(each -> inputs(each) + " (" + Numbers.percent(evidence.share(each.name())) + ")")
            .toList();
    return "this mix: " + some(cases, "; ", "case");
  }

  private static String inputs(Report.Traffic each) {
    List<String> inputs =
        each.rangedInputs().entrySet().stream()
            .map(input -> input.getKey() + " = " + input.getValue())
            .toList();
    return inputs.isEmpty() ? "no inputs" : some(inputs, ", ", "input");
  }

  /** A gain over a mix may hide a loss on a part of it. */
  private String losses(Report.Row winner) {
    List<String> slower =
        winner.cases().stream()
            .filter(each -> isLoss(evidence.speedup(winner, each)))
            .map(Report.Samples::name)
            .toList();
    return slower.isEmpty() || report.workload().size() == 1
        ? ""
        : " It is slower than the baseline on " + some(slower, ", ", "case") + ".";
  }

  private static boolean isLoss(@Nullable Speedup speedup) {
    return speedup != null && speedup.upperBound() < 1;
  }

  private static String some(List<String> all, String separator, String noun) {
    String named = all.stream().limit(NAMED).collect(Collectors.joining(separator));
    return all.size() <= NAMED
        ? named
        : named + separator + "and " + Numbers.count(all.size() - NAMED, "more " + noun);
  }
}
