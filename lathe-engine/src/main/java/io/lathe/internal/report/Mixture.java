package io.lathe.internal.report;

import io.lathe.internal.measure.Timings;
import java.util.List;
import java.util.stream.Stream;

/**
 * Stored calls as one distribution, in which each case counts by its share.
 *
 * @param cases those that have both samples and a share, which are scaled to add up to 1
 */
public record Mixture(List<Timings.Series> cases) {
  /** A percentile is shown only if this many calls lie beyond it. */
  private static final int TAIL_CALLS = 10;

  public Mixture {
    List<Timings.Series> timed =
        cases.stream().filter(each -> each.share() > 0 && !each.samples().isEmpty()).toList();
    double total = timed.stream().mapToDouble(Timings.Series::share).sum();
    cases =
        timed.stream()
            .map(each -> new Timings.Series(each.name(), each.share() / total, each.samples()))
            .toList();
  }

  /** One call's time, and its part of the whole. */
  public record Call(double millis, double weight) {}

  public static Mixture of(String name, List<Double> samples) {
    return new Mixture(List.of(new Timings.Series(name, 1, samples)));
  }

  public Stream<Call> calls() {
    return cases.stream()
        .flatMap(
            each ->
                each.samples().stream()
                    .map(ms -> new Call(ms, each.share() / each.samples().size())));
  }

  public double mean() {
    return Timings.of(cases, 1).mean().statistic().ofFirst(1);
  }

  /** Returns the least time within which this share of the calls ends. */
  public double quantile(double level) {
    return Timings.of(cases, 1).quantile(level).statistic().ofFirst(1);
  }

  /** Returns how many calls a percentile needs. */
  public static long callsFor(double level) {
    return Math.round(TAIL_CALLS / (1 - level));
  }

  /**
   * Returns whether there are enough calls for a percentile. Calls of unequal weight count as the
   * fewer equal ones that are as precise (Kish's effective sample size).
   */
  public boolean supports(double level) {
    double squares = calls().mapToDouble(call -> call.weight() * call.weight()).sum();
    return squares > 0 && Math.round(1 / squares) >= callsFor(level);
  }

  /** Returns the share of the calls that end within a time. */
  public double shareWithin(double millis) {
    return calls().filter(call -> call.millis() <= millis).mapToDouble(Call::weight).sum();
  }

  public Timings.Latency latency() {
    return Timings.of(cases, 1).latency();
  }
}
