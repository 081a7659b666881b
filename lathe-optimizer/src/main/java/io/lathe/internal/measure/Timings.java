package io.lathe.internal.measure;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * One plan's calls in one race, in milliseconds.
 *
 * @param rounds for each round, the weighted mean over cases of the median call
 */
public record Timings(List<Series> cases, List<Double> rounds) {
  /**
   * One case's calls, in the order in which they were made.
   *
   * @param share the case's share of the workload; the shares add up to 1
   */
  public record Series(String name, double share, List<Double> samples) {}

  /** A distribution of call times. */
  public record Latency(double mean, double p50, double p90, double p95, double p99) {}

  private record Weighted(double millis, double weight) {}

  /** Returns the median round, by which plans are ranked. */
  public double typical() {
    return median(rounds);
  }

  /**
   * Returns the rounds' upper quartile over their lower one, which is near 1 on a quiet machine.
   */
  public double spread() {
    List<Double> sorted = rounds.stream().sorted().toList();
    return sorted.get(sorted.size() - 1 - sorted.size() / 4) / sorted.get(sorted.size() / 4);
  }

  /** Returns the distribution of the mixture of cases, each by its share. */
  public Latency latency() {
    List<Weighted> all = new ArrayList<>();
    for (Series series : cases) {
      double weight = series.share() / series.samples().size();
      series.samples().forEach(millis -> all.add(new Weighted(millis, weight)));
    }
    all.sort(Comparator.comparingDouble(Weighted::millis));
    return new Latency(
        all.stream().mapToDouble(sample -> sample.millis() * sample.weight()).sum(),
        quantile(all, 0.5),
        quantile(all, 0.9),
        quantile(all, 0.95),
        quantile(all, 0.99));
  }

  /**
   * Returns how many times faster than {@code baseline} this plan was in the rounds they shared.
   */
  public Speedup over(Timings baseline) {
    return Speedup.of(
        IntStream.range(0, rounds.size())
            .mapToObj(round -> baseline.rounds.get(round) / rounds.get(round))
            .toList());
  }

  private static double quantile(List<Weighted> sorted, double level) {
    double below = 0;
    for (Weighted sample : sorted) {
      below += sample.weight();
      // The sum's rounding must not push an exact boundary on to the next sample.
      if (below >= level - 1e-9) {
        return sample.millis();
      }
    }
    return sorted.getLast().millis();
  }

  static double median(List<Double> values) {
    List<Double> sorted = values.stream().sorted().toList();
    return (sorted.get((sorted.size() - 1) / 2) + sorted.get(sorted.size() / 2)) / 2;
  }
}
