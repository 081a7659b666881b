package io.lathe.internal.measure;

import io.lathe.internal.util.Quantiles;
import java.util.Arrays;
import java.util.SplittableRandom;
import org.apache.commons.statistics.distribution.TDistribution;

/**
 * Confidence intervals from resampled rounds. Calls in one round are not independent, so rounds are
 * drawn whole; neighbouring rounds are not either, so they are drawn in runs (the circular block
 * bootstrap). The draws are seeded: the same samples always give the same bounds.
 */
public final class Bootstrap {
  private static final int RESAMPLES = 1000;
  private static final double TAIL = 0.025;

  /** The normal distribution's 97.5th percentile. */
  private static final double Z = 1.959964;

  private Bootstrap() {}

  /** Returns the two-sided 95% interval of a statistic of at least two rounds. */
  public static Interval interval(Statistic statistic, int rounds) {
    int run = (int) Math.sqrt(rounds);
    SplittableRandom random = new SplittableRandom(0);
    double[] values = new double[RESAMPLES];
    int[] counts = new int[rounds];
    for (int i = 0; i < RESAMPLES; i++) {
      Arrays.fill(counts, 0);
      int round = 0;
      for (int drawn = 0; drawn < rounds; drawn++) {
        round = drawn % run == 0 ? random.nextInt(rounds) : round + 1 == rounds ? 0 : round + 1;
        counts[round]++;
      }
      values[i] = statistic.of(counts);
    }
    double estimate = statistic.ofFirst(rounds);
    double widening = widening((double) rounds / run, run > 1);
    return new Interval(
        estimate
            * Math.pow(Math.min(Quantiles.of(Arrays.stream(values), TAIL) / estimate, 1), widening),
        estimate
            * Math.pow(
                Math.max(Quantiles.fromTop(Arrays.stream(values), TAIL) / estimate, 1), widening));
  }

  /**
   * Resampling few runs understates the variance, and ignores that it is itself an estimate. This
   * factor undoes both, as Student's t does for a mean.
   */
  private static double widening(double runs, boolean overlapping) {
    double freedom = (runs - 1) * (overlapping ? 1.5 : 1);
    double t = TDistribution.of(freedom).inverseSurvivalProbability(TAIL);
    return t / Z * Math.sqrt(runs / (runs - 1));
  }
}
