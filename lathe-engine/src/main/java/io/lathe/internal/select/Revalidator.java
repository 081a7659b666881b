package io.lathe.internal.select;

import io.lathe.internal.measure.CaseInputs;
import io.lathe.internal.measure.Clock;
import io.lathe.internal.measure.Meter;
import io.lathe.internal.measure.Timings;
import io.lathe.internal.report.Limits;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.Revalidation;
import io.lathe.internal.util.Quantiles;
import io.lathe.internal.verify.Verifier;
import io.lathe.internal.workload.Case;
import io.lathe.plan.Candidate;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Checks that a stored winner is still right, within the limits, and about as fast as it was.
 *
 * @param stored the winner's row in the report of the run that chose it
 */
record Revalidator(Report.Row stored, Rules rules, Clock clock) {
  private static final double PROBE_MILLIS = 50;
  private static final int MIN_CALLS = 3;
  private static final int MAX_CALLS = 50;
  private static final double LEAD_MILLIS = 20;

  /** A probe is too short to tell a smaller change from noise. */
  private static final double MAX_SLOWDOWN = 2;

  /** What a call can lose in Java code that is not compiled yet. */
  private static final double COLD_MILLIS = 0.25;

  /** A moment's load on the machine should not cost a whole new run. */
  private static final int TRIES = 3;

  /** Opens the plan, which stays open only if it passes. */
  Revalidation check(
      CandidateRun candidateRun, Supplier<Candidate> open, Supplier<Verifier> oracle) {
    long start = clock.nanos();
    Verifier verifier = oracle.get();
    candidateRun.build(open, clock);
    Double openSeconds = candidateRun.isValid() ? candidateRun.setupSeconds() : null;
    candidateRun.verify(verifier);
    List<CaseInputs> inputs = rules.cases().stream().map(CaseInputs::new).toList();
    Optional<Timings> probe = Optional.empty();
    for (int i = 0;
        i < TRIES && probe.map(last -> fault(candidateRun, last) != null).orElse(true);
        i++) {
      probe = probe(candidateRun, inputs);
    }
    candidateRun.verifyAgain(verifier);
    String failure =
        candidateRun.isValid() ? fault(candidateRun, probe.orElseThrow()) : candidateRun.reason();
    if (failure != null) {
      candidateRun.close();
    }
    return new Revalidation(
        failure,
        (clock.nanos() - start) / 1e9,
        openSeconds,
        candidateRun.checks().stream().map(Report.Check::of).toList(),
        probe.map(Timings::latency).orElse(null),
        probe.map(now -> typical(now) / typicalBefore(now)).orElse(null),
        candidateRun.memory(),
        probe.map(now -> rules.breaches(candidateRun, now)).orElse(List.of()));
  }

  private Optional<Timings> probe(CandidateRun candidateRun, List<CaseInputs> inputs) {
    List<Timings.Series> series = new ArrayList<>();
    double total = rules.cases().stream().mapToDouble(Case::weight).sum();
    for (int i = 0; i < inputs.size(); i++) {
      Case each = rules.cases().get(i);
      double millis = Quantiles.median(before(each.name()));
      int calls = Math.clamp((long) (PROBE_MILLIS / inputs.size() / millis), MIN_CALLS, MAX_CALLS);
      Meter.Block block = new Meter.Block(millis < LEAD_MILLIS ? LEAD_MILLIS : 0, calls);
      // The routing plan's stored times are those of the confirmation run.
      int first = stored.routes().isEmpty() ? 0 : CaseInputs.FIRST_CONFIRMING_DRAW;
      Optional<List<Double>> took =
          candidateRun.time(
              each.name(), inputs.get(i).sample(), inputs.get(i).withDraws(block, first));
      if (took.isEmpty()) {
        return Optional.empty();
      }
      series.add(
          new Timings.Series(
              each.name(), each.weight() / total, took.get(), each.ranged().isPresent()));
    }
    return Optional.of(Timings.of(series, 1));
  }

  private @Nullable String fault(CandidateRun candidateRun, Timings probe) {
    List<Limits.Breach> broken = rules.breaches(candidateRun, probe);
    if (!broken.isEmpty()) {
      return broken.stream().map(Limits.Breach::message).collect(Collectors.joining("; "));
    }
    double now = typical(probe);
    double before = typicalBefore(probe);
    return now <= MAX_SLOWDOWN * before + COLD_MILLIS
        ? null
        : String.format(Locale.ROOT, "a call now takes %.3g ms, and took %.3g ms", now, before);
  }

  private static double typical(Timings probe) {
    return probe.cases().stream()
        .mapToDouble(each -> each.share() * Quantiles.median(each.samples()))
        .sum();
  }

  private double typicalBefore(Timings probe) {
    return probe.cases().stream().mapToDouble(each -> each.share() * medianBefore(each)).sum();
  }

  /** Drawn calls are compared with the very same ones. */
  private double medianBefore(Timings.Series now) {
    List<Double> all = before(now.name());
    return Quantiles.median(
        now.drawn() ? all.subList(0, Math.min(all.size(), now.samples().size())) : all);
  }

  private List<Double> before(String caseName) {
    return stored.cases().stream()
        .filter(each -> each.name().equals(caseName))
        .map(Report.Samples::samplesMs)
        .findFirst()
        .orElseThrow();
  }
}
