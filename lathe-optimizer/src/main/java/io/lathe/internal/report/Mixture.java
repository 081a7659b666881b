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

  /** Returns the share of the calls that end within a time. */
  public double shareWithin(double millis) {
    return calls().filter(call -> call.millis() <= millis).mapToDouble(Call::weight).sum();
  }

  public Timings.Latency latency() {
    return Timings.of(cases, 1).latency();
  }
}
