package io.lathe.internal.compress;

import java.util.Arrays;

/** How an activation's values are spread over a known range. */
final class ActivationHistogram {
  private static final int BINS = 4096;
  private static final int CANDIDATES = 128;

  private final double low;
  private final double high;
  private final long[] counts = new long[BINS];

  /** Counted apart: every grid holds zero exactly, and after a ReLU most values are zero. */
  private long zeros;

  ActivationHistogram(double low, double high) {
    this.low = low;
    this.high = high;
  }

  void add(float[] values) {
    double perUnit = high > low ? BINS / (high - low) : 0;
    long seen = 0;
    for (float value : values) {
      int zero = value == 0 ? 1 : 0;
      seen += zero;
      counts[Math.max(0, Math.min((int) ((value - low) * perUnit), BINS - 1))] += 1 - zero;
    }
    zeros += seen;
  }

  QuantizationGrid grid(RangeRule rule) {
    return switch (rule) {
      case RangeRule.MinMax() -> QuantizationGrid.over(low, high);
      case RangeRule.Percentile(double percent) -> percentile(percent);
      case RangeRule.Mse() -> leastError();
    };
  }

  private double edge(double bin) {
    return low + (high - low) * bin / BINS;
  }

  private QuantizationGrid percentile(double percent) {
    long others = Arrays.stream(counts).sum();
    // A value that is nearly always zero must not lose all the others.
    double outside = Math.min((double) (others + zeros) * (100 - percent) / 100, others / 4.0);
    int first = 0;
    for (long below = counts[0]; below <= outside && first < BINS - 1; below += counts[first]) {
      first++;
    }
    int last = BINS - 1;
    for (long above = counts[last]; above <= outside && last > first; above += counts[last]) {
      last--;
    }
    return QuantizationGrid.over(edge(first), edge(last + 1));
  }

  /** Moves each end in turn. They hardly depend on each other, so two rounds settle them. */
  private QuantizationGrid leastError() {
    double[] ends = {Math.min(low, 0), Math.max(high, 0)};
    double[] widest = ends.clone();
    double least = error(QuantizationGrid.over(ends[0], ends[1]));
    for (int move = 0; move < 4; move++) {
      int end = move % 2;
      double[] trial = ends.clone();
      for (int i = CANDIDATES; i > 0 && widest[end] != 0; i--) {
        trial[end] = widest[end] * i / CANDIDATES;
        double error = error(QuantizationGrid.over(trial[0], trial[1]));
        if (error < least) {
          least = error;
          ends[end] = trial[end];
        }
      }
    }
    return QuantizationGrid.over(ends[0], ends[1]);
  }

  private double error(QuantizationGrid grid) {
    double sum = 0;
    for (int bin = 0; bin < BINS; bin++) {
      if (counts[bin] > 0) {
        double value = edge(bin + 0.5);
        double nearest =
            Math.clamp(Math.rint(value / grid.scale()) * grid.scale(), grid.low(), grid.high());
        sum += (double) counts[bin] * (value - nearest) * (value - nearest);
      }
    }
    return sum;
  }
}
