package io.lathe.internal.compress;

import io.lathe.error.BadInputException;

/** How an activation's range is chosen from the values that calibration saw. */
public sealed interface RangeRule {
  /** From the smallest to the largest. */
  record MinMax() implements RangeRule {}

  /** Leaves {@code 100 - percent} percent of the values outside, at each end. */
  record Percentile(double percent) implements RangeRule {
    public Percentile {
      if (!(percent > 50 && percent <= 100)) {
        throw new BadInputException(
            "the percentile must be above 50 and at most 100, not " + percent);
      }
    }
  }

  /** The range with the least squared error, of rounding and clipping together. */
  record Mse() implements RangeRule {
    @Override
    public String toString() {
      return "mse";
    }
  }
}
