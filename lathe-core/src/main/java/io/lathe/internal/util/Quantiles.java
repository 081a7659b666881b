package io.lathe.internal.util;

import java.util.Collection;
import java.util.function.IntToDoubleFunction;
import java.util.stream.DoubleStream;

/**
 * Quantiles by nearest rank, so that each is a value that occurred. They are written here because
 * histograms and mixtures of cases need weights, which Commons Statistics does not take.
 */
public final class Quantiles {
  private Quantiles() {}

  /**
   * Returns the index of the least of some ascending values that has this share of their total
   * weight at or below it. The search starts at the top, where the tails of latencies are.
   */
  public static int index(int count, IntToDoubleFunction weight, double total, double level) {
    // The sum's rounding must not push an exact boundary on to the next value.
    double tail = (1 - level) * total * (1 + 1e-9);
    int index = count - 1;
    while (index > 0 && (tail -= weight.applyAsDouble(index)) >= 0) {
      index--;
    }
    return index;
  }

  /** Returns the least value that has this share of all at or below it. */
  public static double of(DoubleStream values, double level) {
    double[] sorted = values.sorted().toArray();
    return sorted[index(sorted.length, _ -> 1, sorted.length, level)];
  }

  /** Returns the greatest value that has this share of all at or above it. */
  public static double fromTop(DoubleStream values, double level) {
    return -of(values.map(value -> -value), level);
  }

  /** Returns the middle value, or the mean of the two in the middle. */
  public static double median(DoubleStream values) {
    double[] all = values.toArray();
    return (of(DoubleStream.of(all), 0.5) + fromTop(DoubleStream.of(all), 0.5)) / 2;
  }

  public static double median(Collection<? extends Number> values) {
    return median(values.stream().mapToDouble(Number::doubleValue));
  }
}
