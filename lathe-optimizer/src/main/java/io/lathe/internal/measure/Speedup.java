package io.lathe.internal.measure;

import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * A baseline's cost over a plan's, in the rounds that they shared, so that drift cancels. Above 1,
 * the plan is the better.
 *
 * @param ratio the estimate. Schema 1 has none, and reads as {@code median}
 * @param median the median over rounds of the ratio of mean call times, whatever {@code ratio}
 *     compares; a few slow calls do not move it
 * @param lowerBound the lower end of the ratio's two-sided 95% confidence interval. In schema 1, a
 *     one-sided 95% bound on the median
 * @param upperBound the upper end; null in schema 1
 * @param rounds how many paired rounds there were
 */
public record Speedup(
    double ratio, double median, double lowerBound, @Nullable Double upperBound, int rounds) {
  public Speedup {
    ratio = ratio == 0 ? median : ratio;
  }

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
    return new Speedup(0, Timings.median(sorted), bound, null, n);
  }

  /** Rounds down, so that a ratio that missed the bar is never shown as reaching it. */
  public static String format(double ratio) {
    return String.format(Locale.ROOT, "%.2fx", Math.floor(ratio * 100 + 1e-9) / 100);
  }
}
