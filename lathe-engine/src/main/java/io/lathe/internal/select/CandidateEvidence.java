package io.lathe.internal.select;

import io.lathe.internal.measure.Memory;
import io.lathe.internal.measure.Speedup;
import io.lathe.internal.measure.Speedups;
import io.lathe.internal.measure.Timings;
import io.lathe.internal.report.Limits;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.Report.Status;
import io.lathe.internal.workload.Case;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Works out one candidate's row of the report. */
final class CandidateEvidence {
  private final CandidateRun candidateRun;
  private final Rules rules;
  private final Optional<Timings> timings;
  private final Optional<Reference> baseline;
  private final boolean stoppedEarly;

  /** The baseline, with its times in the same race. */
  private record Reference(CandidateRun candidateRun, Timings timings) {}

  /**
   * Gathers the evidence.
   *
   * @param race the race that the candidate was timed in, or none
   * @param baseline the report's, which counts only if it was in that race
   */
  CandidateEvidence(
      CandidateRun candidateRun,
      Rules rules,
      Map<CandidateRun, Timings> race,
      Optional<CandidateRun> baseline) {
    this.candidateRun = candidateRun;
    this.rules = rules;
    this.timings = Optional.ofNullable(race.get(candidateRun));
    this.baseline =
        baseline.flatMap(
            each -> Optional.ofNullable(race.get(each)).map(times -> new Reference(each, times)));
    int rounds = timings.map(own -> own.rounds().size()).orElse(0);
    this.stoppedEarly = race.values().stream().anyMatch(other -> other.rounds().size() > rounds);
  }

  Report.Row row() {
    List<Limits.Breach> broken =
        timings.map(own -> rules.breaches(candidateRun, own)).orElse(List.of());
    Optional<Timings.Latency> latency = timings.map(Timings::latency);
    Optional<Double> startup = timings.map(_ -> rules.startupMillis(candidateRun));
    Optional<Speedups> speedups = baseline.map(this::speedups);
    Memory memory = candidateRun.memory();
    return new Report.Row(
        candidateRun.name(),
        broken.isEmpty() ? candidateRun.status() : Status.REJECTED,
        broken.isEmpty()
            ? candidateRun.isValid() ? null : candidateRun.reason()
            : broken.stream().map(Limits.Breach::message).collect(Collectors.joining("; ")),
        Report.label(candidateRun.provider().device()),
        Report.label(candidateRun.provider().precision()),
        latency.orElse(null),
        timings.map(own -> own.mean().bounds()).orElse(null),
        latency.map(own -> 1e3 / own.mean()).orElse(null),
        timings.map(own -> own.rounds().size()).orElse(null),
        stoppedEarly,
        speedups.map(all -> byObjective(all).ratio()).orElse(null),
        speedups.orElse(null),
        candidateRun.wasCalled()
            ? IntStream.range(0, rules.cases().size()).mapToObj(this::onCase).toList()
            : List.of(),
        candidateRun.checks().stream().map(Report.Check::of).toList(),
        candidateRun.setupSeconds(),
        candidateRun.firstCalls().values().stream()
            .map(SetupCosts.FirstCall::millis)
            .max(Double::compare)
            .orElse(null),
        startup.map(millis -> millis / 1e3).orElse(null),
        latency.flatMap(own -> projected(startup.orElseThrow(), 1, own.mean())).orElse(null),
        baseline
            .flatMap(
                other ->
                    breakEven(
                        startup.orElseThrow() - rules.startupMillis(other.candidateRun()),
                        other.timings().latency().mean() - latency.orElseThrow().mean()))
            .orElse(null),
        memory == null ? null : memory.deviceIncrementalBytes(),
        memory,
        broken,
        candidateRun.routing().map(Routing::describe).orElse(List.of()),
        candidateRun.configuration(),
        candidateRun.placements().stream().map(Report.Step::of).toList());
  }

  private Report.Samples onCase(int index) {
    Case each = rules.cases().get(index);
    Optional<SetupCosts.FirstCall> first =
        Optional.ofNullable(candidateRun.firstCalls().get(each.name()));
    Optional<Timings> own = timings.map(all -> all.only(i -> i == index));
    Optional<Timings> others = baseline.map(other -> other.timings().only(i -> i == index));
    Optional<Timings.Latency> latency = own.map(Timings::latency);
    double share = timings.map(all -> all.cases().get(index).share()).orElse(0.0);
    return new Report.Samples(
        each.name(),
        own.map(one -> one.cases().getFirst().samples()).orElse(List.of()),
        own.map(one -> one.callsPerRound(one.cases().getFirst())).orElse(null),
        first.map(SetupCosts.FirstCall::millis).orElse(null),
        latency.orElse(null),
        own.map(one -> one.mean().bounds()).orElse(null),
        latency.map(one -> 1e3 / one.mean()).orElse(null),
        others.map(other -> speedups(own.orElseThrow(), other, null)).orElse(null),
        latency
            .flatMap(
                one -> projected(share > 0 ? first.orElseThrow().millis() : 0, share, one.mean()))
            .orElse(null),
        baseline
            .flatMap(
                other ->
                    breakEven(
                        startupMillis(candidateRun, each)
                            - startupMillis(other.candidateRun(), each),
                        others.orElseThrow().latency().mean() - latency.orElseThrow().mean()))
            .orElse(null),
        first.map(SetupCosts.FirstCall::memory).orElse(null),
        own.flatMap(_ -> rules.firstCallBreach(candidateRun.costs(), each)).stream().toList(),
        candidateRun.failureOn(each.name()).orElse(null));
  }

  private static double startupMillis(CandidateRun of, Case each) {
    return 1e3 * of.costs().setupSeconds() + of.costs().firstCall(each.name()).millis();
  }

  private Speedups speedups(Reference other) {
    Timings own = timings.orElseThrow();
    Long calls = rules.expectedCalls();
    return speedups(
        own,
        other.timings(),
        calls == null
            ? null
            : rules
                .lifecycle(candidateRun, own, calls)
                .over(rules.lifecycle(other.candidateRun(), other.timings(), calls)));
  }

  private static Speedups speedups(Timings own, Timings other, @Nullable Speedup lifecycle) {
    return new Speedups(
        own.mean().over(other.mean()),
        own.quantile(0.5).over(other.quantile(0.5)),
        own.quantile(0.99).over(other.quantile(0.99)),
        lifecycle);
  }

  private Speedup byObjective(Speedups all) {
    return switch (rules.goal().objectiveInForce()) {
      case MEAN -> all.mean();
      case P99 -> all.p99();
      case LIFECYCLE -> Objects.requireNonNull(all.lifecycle());
    };
  }

  private Optional<Double> projected(double fixedMillis, double share, double meanMillis) {
    return Optional.ofNullable(rules.expectedCalls())
        .map(calls -> (fixedMillis + share * (double) calls * meanMillis) / 1e3);
  }

  /** Returns the calls after which a saving on each has repaid an extra cost at the start. */
  private static Optional<Long> breakEven(double extraMillis, double savingMillis) {
    // The last digits of a mean are rounding, and must not add a call or make a saving.
    return savingMillis > 1e-9
        ? Optional.of((long) Math.max(Math.ceil(extraMillis / savingMillis - 1e-6), 0))
        : Optional.empty();
  }
}
