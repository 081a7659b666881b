package io.lathe.internal.precision;

import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.util.List;

/** How a value's size stands to FP16's range, as far as the graph tells. */
enum Magnitude {
  ORDINARY,
  /**
   * Needs FP32's range or digits for a few steps: a square, a sum, a count, or what an epsilon
   * guards. Dividing by it or multiplying by it gives an ordinary value again.
   */
  WIDE,
  /** Below FP16's normal numbers, as is whatever it scales. */
  TINY,
  /** Near or past FP16's largest number, as is whatever it is added to. */
  HUGE;

  static final double SMALLEST_NORMAL = 0x1p-14;

  /** BERT's mask. FP16 holds it, but its steps there are 8 wide, so a sum keeps nothing else. */
  private static final double SMALLEST_MASK = 1e4;

  /** Judges by the largest element: those that are negligible beside it may well become zero. */
  static Magnitude ofPeak(double peak) {
    if (!(peak < SMALLEST_MASK)) {
      return HUGE;
    }
    return peak > 0 && peak < SMALLEST_NORMAL ? TINY : ORDINARY;
  }

  static Magnitude of(Tensor tensor) {
    DataType type = tensor.dataType();
    return type.isFloat() && type.bits() >= Short.SIZE ? ofPeak(peak(tensor)) : ORDINARY;
  }

  /** Returns the largest absolute value, or NaN if there is one. */
  static double peak(Tensor tensor) {
    return WeightStatistics.of(tensor).peak();
  }

  /** Returns the smallest absolute value. */
  static double least(Tensor tensor) {
    double least = Double.POSITIVE_INFINITY;
    for (long i = 0; i < tensor.shape().size(); i++) {
      least = Math.min(least, Math.abs(tensor.getDouble(i)));
    }
    return least;
  }

  /** Returns the magnitude of a sum of such terms, or of a choice among them. */
  static Magnitude ofSum(List<Magnitude> terms) {
    if (terms.contains(HUGE)) {
      return HUGE;
    }
    if (terms.stream().allMatch(ORDINARY::equals)) {
      return ORDINARY;
    }
    return terms.stream().allMatch(TINY::equals) ? TINY : WIDE;
  }

  boolean isExtreme() {
    return this == TINY || this == HUGE;
  }
}
