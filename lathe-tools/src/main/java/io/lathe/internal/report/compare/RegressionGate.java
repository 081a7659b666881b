package io.lathe.internal.report.compare;

import io.lathe.error.BadInputException;
import io.lathe.internal.measure.Timings;
import io.lathe.internal.report.Evidence;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.compare.ReportComparison.Finding;
import io.lathe.internal.report.compare.ReportComparison.Outcome;
import io.lathe.internal.report.page.Sentences;
import io.lathe.internal.text.Numbers;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a later report shows a regression from an earlier one.
 *
 * @param threshold the share by which a time may grow
 * @param force whether to compare runs on other hardware or with other cases
 */
public record RegressionGate(Metric metric, double threshold, boolean force) {
  public static final double DEFAULT_THRESHOLD = 0.05;

  /** The chance of a false alarm, over all tests together: one side of a 95% interval. */
  private static final double RISK = 0.025;

  public RegressionGate {
    if (!(threshold >= 0 && Double.isFinite(threshold))) {
      throw new BadInputException("the threshold must be 0 or more, not " + threshold);
    }
  }

  /**
   * Compares the two selected plans.
   *
   * @throws BadInputException if the reports cannot be compared, since a gate must not pass unseen
   */
  public ReportComparison compare(Report before, Report after) {
    Differences differences = new Differences(before, after);
    if (!force && !differences.fundamental().isEmpty()) {
      throw new BadInputException(
          "the reports do not measure the same thing: "
              + String.join("; ", differences.fundamental())
              + ". With --force, the cases that have the same name are compared all the same");
    }
    Report.Row was =
        new Evidence(before)
            .row(before.selected())
            .orElseThrow(
                () ->
                    new BadInputException(
                        "the earlier report selected no plan, so there is nothing to compare with"));
    List<Finding> findings =
        new Evidence(after).row(after.selected()).map(is -> test(was, is, after)).orElse(List.of());
    return new ReportComparison(
        findings.isEmpty() || findings.stream().anyMatch(each -> each.outcome() == Outcome.SLOWER),
        findings.isEmpty()
            ? "Regression: the later run selected no plan. " + Sentences.reason(after)
            : reason(findings),
        metric,
        threshold,
        was.name(),
        after.selected(),
        findings,
        Stream.concat(differences.fundamental().stream(), differences.incidental().stream())
            .toList(),
        Stream.concat(warnings("earlier", before), warnings("later", after)).toList());
  }

  /** Both runs are mixed by the later one's weights, so that new weights alone change nothing. */
  private List<Finding> test(Report.Row was, Report.Row is, Report after) {
    List<Timings.Series> earlier = new ArrayList<>();
    List<Timings.Series> later = new ArrayList<>();
    for (Timings.Series each : new Evidence(after).series(is)) {
      Report.Samples old = Evidence.samples(was, each.name()).orElse(null);
      if (old != null && each.share() > 0) {
        earlier.add(new Timings.Series(each.name(), each.share(), old.samplesMs()));
        later.add(each);
      }
    }
    if (later.isEmpty()) {
      throw new BadInputException("the reports have no case with traffic in common");
    }
    boolean several = later.size() > 1;
    Finding whole = test(null, earlier, later, several ? RISK / 2 : RISK);
    if (whole.ratio() == null) {
      throw new BadInputException(
          "there are too few timed calls: comparing the %s %s"
              .formatted(metric, lacking(earlier, later)));
    }
    List<Finding> findings = new ArrayList<>(List.of(whole));
    for (int i = 0; several && i < later.size(); i++) {
      findings.add(
          test(
              later.get(i).name(),
              List.of(earlier.get(i)),
              List.of(later.get(i)),
              RISK / 2 / later.size()));
    }
    return findings;
  }

  private Finding test(
      @Nullable String caseName,
      List<Timings.Series> earlier,
      List<Timings.Series> later,
      double risk) {
    if (!lacking(earlier, later).isEmpty()) {
      return new Finding(caseName, null, null, null, Outcome.UNCLEAR);
    }
    Estimate was = Estimate.of(earlier, metric, risk);
    Estimate is = Estimate.of(later, metric, risk);
    Estimate ratio = is.over(was);
    Outcome outcome = Outcome.UNCLEAR;
    if (ratio.lower() > 1 + threshold) {
      outcome = Outcome.SLOWER;
    } else if (ratio.upper() < 1 / (1 + threshold)) {
      outcome = Outcome.FASTER;
    } else if (ratio.upper() <= 1 + threshold) {
      outcome = Outcome.NO_WORSE;
    }
    return new Finding(caseName, was.value(), is.value(), ratio, outcome);
  }

  private String lacking(List<Timings.Series> earlier, List<Timings.Series> later) {
    String lacking = Estimate.lacking(earlier, metric);
    return lacking.isEmpty() ? Estimate.lacking(later, metric) : lacking;
  }

  private String reason(List<Finding> findings) {
    String limit =
        Numbers.exact(BigDecimal.valueOf(threshold).movePointRight(2).doubleValue()) + "%";
    String slower = subjects(findings, Outcome.SLOWER);
    if (!slower.isEmpty()) {
      return "Regression: the %s latency grew by significantly more than %s in %s."
          .formatted(metric, limit, slower);
    }
    String unclear = subjects(findings, Outcome.UNCLEAR);
    return unclear.isEmpty()
        ? "No regression: with 95%% confidence, the %s latency grew by no more than %s."
            .formatted(metric, limit)
        : "No significant regression, but the samples cannot rule out one of more than %s in %s."
            .formatted(limit, unclear);
  }

  private static String subjects(List<Finding> findings, Outcome outcome) {
    return findings.stream()
        .filter(each -> each.outcome() == outcome)
        .map(Finding::subject)
        .collect(Collectors.joining(", "));
  }

  private static Stream<String> warnings(String which, Report report) {
    Stream<String> cached =
        report.cacheHit()
            ? Stream.of(
                "it was a cache hit, so its times are those of the run that stored the plan")
            : Stream.empty();
    return Stream.concat(cached, report.warnings().stream())
        .map(each -> "the " + which + " run: " + each);
  }
}
