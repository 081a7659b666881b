package io.lathe.internal.measure;

import io.lathe.internal.util.Quantiles;
import java.util.stream.IntStream;

/**
 * A statistic of a plan's calls, of which less is better. Two scores of one race are compared on
 * the rounds that both plans ran in.
 */
public record TimingScore(Timings timings, Statistic statistic) {
  /** Returns how many times better than another this is, without the cost of a bootstrap. */
  public double ratioOver(TimingScore other) {
    return other.statistic.over(statistic).ofFirst(shared(other));
  }

  /** Returns how many times better than another this is, bootstrapped by paired round. */
  public Speedup over(TimingScore other) {
    int rounds = shared(other);
    Interval bounds = Bootstrap.interval(other.statistic.over(statistic), rounds);
    return new Speedup(ratioOver(other), medianOver(other), bounds.lower(), bounds.upper(), rounds);
  }

  /** Returns the median, over the paired rounds, of how many times faster the mean call is. */
  public double medianOver(TimingScore other) {
    return Quantiles.median(
        IntStream.range(0, shared(other))
            .mapToObj(round -> other.timings.rounds().get(round) / timings.rounds().get(round))
            .toList());
  }

  public Interval bounds() {
    return Bootstrap.interval(statistic, timings.rounds().size());
  }

  private int shared(TimingScore other) {
    return Math.min(timings.rounds().size(), other.timings.rounds().size());
  }
}
