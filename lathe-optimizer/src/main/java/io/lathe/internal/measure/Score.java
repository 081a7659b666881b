package io.lathe.internal.measure;

import io.lathe.internal.trace.Calls;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A statistic of a plan's calls, of which less is better. Two scores of one race are compared on
 * the rounds that both plans ran in.
 */
public record Score(Timings timings, Statistic statistic) {
  /** Returns how many times better than another this is, without the cost of a bootstrap. */
  public double ratioOver(Score other) {
    return other.statistic.over(statistic).ofFirst(shared(other));
  }

  /** Returns how many times better than another this is, bootstrapped by paired round. */
  public Speedup over(Score other) {
    int rounds = shared(other);
    Interval bounds = Bootstrap.interval(other.statistic.over(statistic), rounds);
    List<Double> ratios =
        IntStream.range(0, rounds)
            .mapToObj(round -> other.timings.rounds().get(round) / timings.rounds().get(round))
            .toList();
    return new Speedup(
        ratioOver(other), Calls.median(ratios), bounds.lower(), bounds.upper(), rounds);
  }

  public Interval bounds() {
    return Bootstrap.interval(statistic, timings.rounds().size());
  }

  private int shared(Score other) {
    return Math.min(timings.rounds().size(), other.timings.rounds().size());
  }
}
