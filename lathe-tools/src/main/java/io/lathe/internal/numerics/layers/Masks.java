package io.lathe.internal.numerics.layers;

import io.lathe.numerics.Deviation;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;

/**
 * Attention masks hold float32's lowest value, to mean "never". Half of any format's lowest value
 * means the same, and leaves room for the score that is added to it, so the change is neither an
 * overflow nor an error.
 */
public final class Masks {
  private static final float NEVER = -1e30f;

  /** A little above what FP16 makes of a mask. */
  private static final float NEVER_IN_ANY_FORMAT = -3e4f;

  private Masks() {}

  static void fit(float[] values, float lowest) {
    for (int i = 0; i < values.length; i++) {
      if (values[i] <= NEVER && values[i] > Float.NEGATIVE_INFINITY) {
        values[i] = lowest / 2;
      }
    }
  }

  /** Compares two tensors, except where both are masked. */
  public static Deviation compare(Tensor expected, Tensor actual) {
    if (!expected.shape().equals(actual.shape())) {
      // A shape that depends on the values, as after a threshold, has changed with them.
      long size = Math.max(expected.shape().size(), actual.shape().size());
      return new Deviation(size, 0, Double.POSITIVE_INFINITY, Double.POSITIVE_INFINITY, 0);
    }
    Deviation whole = Deviation.between(expected, actual);
    boolean huge = whole.signal() >= (double) NEVER * NEVER || whole.nonFinite() > 0;
    if (!huge || expected.dataType() != DataType.FLOAT32) {
      return whole;
    }
    float[] want = expected.toFloats();
    float[] have = actual.toFloats();
    for (int i = 0; i < want.length; i++) {
      boolean masked = want[i] <= NEVER || have[i] <= NEVER;
      if (masked && Math.max(want[i], have[i]) <= NEVER_IN_ANY_FORMAT) {
        want[i] = 0;
        have[i] = 0;
      }
    }
    return Deviation.between(Tensor.of(expected.shape(), want), Tensor.of(actual.shape(), have));
  }
}
