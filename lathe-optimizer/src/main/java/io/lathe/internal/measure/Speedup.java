package io.lathe.internal.measure;

import java.util.List;
import java.util.Locale;

/**
 * The ratio of a baseline's time to a plan's, paired by round so that drift cancels.
 *
 * @param lowerBound what the true median exceeds with 95% confidence, or 0 if rounds are too few
 */
public record Speedup(double median, double lowerBound, int rounds) {
  private static final double RISK = 0.05;

  /**
   * Inverts the sign test, which assumes nothing about the noise: the chance that the true median
   * lies below the k-th smallest of n ratios is that of fewer than k heads in n tosses.
   */
  static Speedup of(List<Double> ratios) {
    List<Double> sorted = ratios.stream().sorted().toList();
    int n = sorted.size();
    double bound = 0;
    double exactly = Math.scalb(1.0, -n);
    double atMost = exactly;
    for (int heads = 0; atMost <= RISK; heads++) {
      bound = sorted.get(heads);
      exactly *= (double) (n - heads) / (heads + 1);
      atMost += exactly;
    }
    return new Speedup(Timings.median(sorted), bound, n);
  }

  /** Rounds down, so that a ratio that missed the bar is never shown as reaching it. */
  public static String format(double ratio) {
    return String.format(Locale.ROOT, "%.2fx", Math.floor(ratio * 100 + 1e-9) / 100);
  }
}
