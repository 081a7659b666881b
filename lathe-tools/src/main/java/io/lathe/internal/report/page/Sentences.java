package io.lathe.internal.report.page;

import io.lathe.internal.measure.Speedup;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.report.ConfirmationRun;
import io.lathe.internal.report.Evidence;
import io.lathe.internal.report.Mixture;
import io.lathe.internal.report.Reasons;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.Revalidation;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.tuning.Allowance;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A report's sentences, worded once for the terminal, the page and the exports. */
public final class Sentences {
  private Sentences() {}

  public static String verdict(Report report) {
    return report.selected() == null ? "No plan was selected" : "Selected " + report.selected();
  }

  /** Returns the reason as a sentence. */
  public static String reason(Report report) {
    String reason = report.reason().strip();
    return reason.isEmpty() || reason.endsWith(".") ? reason : reason + ".";
  }

  /** Returns what speed-ups compare. */
  public static String objective(Report report) {
    return switch (report.policy().objective()) {
      case "p99" -> "P99 latency";
      case "lifecycle" -> "life-cycle time";
      default -> "mean latency";
    };
  }

  /** Returns a ratio with its bounds and what they rest on. */
  public static String speedup(Speedup speedup) {
    return Numbers.ratio(speedup.ratio()) + " (" + confidence(speedup) + ")";
  }

  static String confidence(Speedup speedup) {
    return "95% confidence interval "
        + Numbers.bounds(speedup)
        + (", " + Numbers.count(speedup.rounds(), "paired round"));
  }

  /** Returns how each duel of the confirmation run ended. */
  static List<String> confirmation(Report report) {
    return new Evidence(report).duels().stream().map(duel -> duel(report, duel)).toList();
  }

  private static String duel(Report report, ConfirmationRun.Duel duel) {
    double bar = report.policy().minSpeedup();
    String text =
        "Confirmation run: %s against %s, %s: the lower bound %s %sx."
            .formatted(
                duel.challenger(),
                duel.incumbent(),
                speedup(duel.speedup()),
                duel.speedup().lowerBound() >= bar ? "reaches" : "misses",
                Numbers.exact(bar));
    if (!duel.heats().isEmpty()) {
      text +=
          duel.heats().stream()
              .map(Numbers::ratio)
              .collect(Collectors.joining(", ", " Its heats gave ", "."));
    }
    ConfirmationRun.FastestCalls fastest = duel.fastestCalls();
    return fastest == null
        ? text
        : "%s The machine was busy, so the fastest calls had to reach %s too: they gave %s."
            .formatted(text, Numbers.ratio(fastest.needed()), Numbers.ratio(fastest.ratio()));
  }

  /** Says, of a cached plan, which figures are fresh and which are not. */
  public static Optional<String> cacheHit(Report report) {
    if (!report.cacheHit()) {
      return Optional.empty();
    }
    String text =
        "From the plan cache: the figures are those of the run that stored it, at %s."
            .formatted(report.environment().getOrDefault("time", "an unknown time"));
    Revalidation check = report.revalidation();
    if (check != null) {
      text +=
          " Checked again in %s s: %s agreed with the reference"
              .formatted(
                  Numbers.seconds(check.seconds()), Numbers.count(check.parity().size(), "call"));
      text +=
          check.slowdown() == null
              ? "."
              : ", and a probe took %s of the stored time."
                  .formatted(Numbers.number("%.2fx", check.slowdown()));
    }
    return Optional.of(text);
  }

  /** Returns, for each routing plan, who serves what. */
  static List<String> routes(Report report) {
    return report.candidates().stream()
        .filter(row -> !row.routes().isEmpty())
        .map(
            row ->
                row.routes().stream()
                    .map(
                        route ->
                            String.join(", ", route.cases())
                                + (route.fallback() ? " and other shapes" : "")
                                + (" to " + route.candidate()))
                    .collect(
                        Collectors.joining(
                            "; ",
                            row.name() + " sends ",
                            ". Its times are from the confirmation run.")))
        .toList();
  }

  /** Says why candidates are out. */
  static List<String> reasons(Report report) {
    return Reasons.of(report.candidates(), UnaryOperator.identity());
  }

  /** Says the same, without advice about providers whose absence made no difference. */
  static List<String> reasonsThatMatter(Report report) {
    List<Report.Row> absent =
        report.candidates().stream().filter(row -> isHarmlesslyAbsent(row, report)).toList();
    List<Report.Row> others =
        report.candidates().stream().filter(row -> !absent.contains(row)).toList();
    List<String> lines = new ArrayList<>(Reasons.of(others, UnaryOperator.identity()));
    if (!absent.isEmpty()) {
      lines.add("'lathe env' says what the unavailable providers need.");
    }
    return lines;
  }

  /**
   * An absence matters if it leaves no plan or no baseline, leaves a GPU unused, or denies a
   * precision that the user allowed. So does whatever turned out to be missing during a build.
   */
  private static boolean isHarmlesslyAbsent(Report.Row row, Report report) {
    if (row.status() != Report.Status.UNAVAILABLE || report.selected() == null) {
      return false;
    }
    boolean deviceUsed =
        report.candidates().stream()
            .anyMatch(
                each ->
                    each.name().equals(report.selected()) && each.device().equals(row.device()));
    return row.buildSeconds() == null
        && !report.policy().allow().contains(row.precision())
        && (deviceUsed
            ? report.baseline() != null
            : !report.environment().containsKey("nvidia_driver"));
  }

  static Optional<String> stoppedEarly(Report report) {
    String names =
        report.candidates().stream()
            .filter(Report.Row::stoppedEarly)
            .map(Report.Row::name)
            .collect(Collectors.joining(", "));
    return names.isEmpty()
        ? Optional.empty()
        : Optional.of("Stopped early, as they could no longer win: " + names + ".");
  }

  /** Says why a P99 is missing; it may be nothing. */
  static String fewCalls(Report report) {
    Evidence evidence = new Evidence(report);
    return evidence.timed().stream().allMatch(each -> evidence.p99(each.row()).isPresent())
        ? ""
        : "A P99 is shown only for a plan with %s timed calls, or more if cases differ in weight."
            .formatted(Numbers.count(Mixture.callsFor(0.99)));
  }

  /** Returns what the user said of the workload as a whole; it may be nothing. */
  static String workload(Report report) {
    String name = report.workloadName() == null ? "" : "Workload: " + report.workloadName() + ".";
    return report.expectedCalls() == null
        ? name
        : (name + " Expected calls: " + Numbers.count(report.expectedCalls()) + ".").strip();
  }

  static String parityRule(Report report) {
    Report.Policy policy = report.policy();
    List<String> limits = new ArrayList<>();
    if (policy.relativeL2() != null) {
      limits.add("a relative L2 error of " + policy.relativeL2());
    } else if (policy.allclose() == null) {
      limits.add("a relative L2 error of 1e-4 in FP32, or 1e-2 in TF32 and FP16");
    }
    limits.add(
        policy.allclose() instanceof Tolerance.Allclose(double rtol, double atol)
            ? "rtol " + rtol + " with atol " + atol + " in each element"
            : "ten times that in each element, relative to its size plus the output's RMS");
    if (policy.mismatchShare() > 0) {
      limits.add("a share of " + policy.mismatchShare() + " of integers differing");
    }
    return (new Evidence(report).restsOnSamples()
            ? "The reference is the sample outputs of the workload, as the model has custom operators."
            : "The reference is ONNX Runtime on the CPU, with optimizations off, on the original model.")
        + (" The limits are " + String.join("; ", limits) + ".")
        + (report.candidates().stream().anyMatch(new Evidence(report)::hadLeeway)
            ? " The model is quantized, so a limit is instead twice the distance by which rounding alone moves the reference, where that is more."
            : "")
        + lossyRule(report).map(rule -> " " + rule).orElse("");
  }

  /** Returns the rule for lossy plans, if any could compete. */
  static Optional<String> lossyRule(Report report) {
    Report.Policy policy = report.policy();
    if (policy.allow().isEmpty()) {
      return Optional.empty();
    }
    Double limit = policy.maxError() == null ? policy.relativeL2() : policy.maxError();
    String rule =
        policy.maxError() == null && policy.allclose() != null
            ? "the same limits as the others"
            : "a relative L2 error of %s in each float output, with no bound on single elements"
                .formatted(Numbers.exact(limit == null ? Allowance.DEFAULT_MAX_ERROR : limit));
    return Optional.of(
        "Lossy plans (%s) were held to %s.".formatted(String.join(", ", policy.allow()), rule));
  }

  /** Says what each lossy plan that was built has lost. */
  static Stream<String> losses(Report report) {
    return report.candidates().stream()
        .filter(row -> report.policy().allow().contains(row.precision()))
        .filter(row -> row.configuration().containsKey("held-out error"))
        .map(
            row ->
                "%s quantized %s: %s held out."
                    .formatted(
                        row.name(),
                        row.configuration().get("quantized"),
                        row.configuration().get("held-out error")));
  }

  static String nodes(Report.Rewrites rewrites) {
    if (rewrites.hits().isEmpty()) {
      return "No rule applied";
    }
    return rewrites.nodesBefore() + " nodes became " + rewrites.nodesAfter();
  }

  /** Names the hardware and the versions in one line. */
  public static String machine(Report report) {
    Map<String, String> facts = report.environment();
    String cpu =
        "%s (%s logical processors)"
            .formatted(
                facts.getOrDefault("cpu", facts.getOrDefault("architecture", "an unknown CPU")),
                facts.getOrDefault("processors", "?"));
    return facts.containsKey("gpu") ? facts.get("gpu") + " with " + cpu : cpu;
  }
}
