package io.lathe.internal.measure;

import java.util.Arrays;

/** A figure of one plan's calls, which can be worked out again on any choice of its rounds. */
@FunctionalInterface
public interface Statistic {
  /**
   * Returns the figure, which is above 0.
   *
   * @param counts how many times each of the first rounds counts; later rounds do not
   */
  double of(int[] counts);

  /** Returns the figure for the first rounds as they were. */
  default double ofFirst(int rounds) {
    int[] once = new int[rounds];
    Arrays.fill(once, 1);
    return of(once);
  }

  /** Returns this figure over another, on the same rounds. */
  default Statistic over(Statistic other) {
    return counts -> of(counts) / other.of(counts);
  }
}
