package io.lathe.internal.measure;

import java.util.Locale;

/**
 * A baseline's cost over a plan's, in the rounds that they shared, so that drift cancels. Above 1,
 * the plan is the better.
 *
 * @param ratio the estimate
 * @param median the median over rounds of the ratio of mean call times, whatever {@code ratio}
 *     compares; a few slow calls do not move it
 * @param lowerBound the lower end of the ratio's two-sided 95% confidence interval
 * @param upperBound the upper end
 * @param rounds how many paired rounds there were
 */
public record Speedup(
    double ratio, double median, double lowerBound, double upperBound, int rounds) {

  /** Rounds down, so that a ratio that missed the bar is never shown as reaching it. */
  public static String format(double ratio) {
    return String.format(Locale.ROOT, "%.2fx", Math.floor(ratio * 100 + 1e-9) / 100);
  }
}
