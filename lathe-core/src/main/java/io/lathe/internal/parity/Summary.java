package io.lathe.internal.parity;

import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;

/**
 * The size and range of a float tensor's finite elements.
 *
 * @param unit a power of two that brings the largest element near 1, so that float64 values far
 *     from 1 can be squared without overflow or underflow
 */
public record Summary(long finite, double min, double max, double rms, double unit) {
  public static boolean appliesTo(Tensor tensor) {
    return tensor.dataType().isFloat();
  }

  public static Summary of(Tensor tensor) {
    Summary plain = of(tensor, 1);
    if (tensor.dataType() != DataType.FLOAT64 || plain.finite == 0) {
      return plain;
    }
    int exponent = Math.getExponent(Math.max(Math.abs(plain.min), Math.abs(plain.max)));
    return of(tensor, Math.scalb(1.0, -Math.clamp(exponent, -1000, 1000)));
  }

  private static Summary of(Tensor tensor, double unit) {
    long size = tensor.shape().size();
    long finite = 0;
    double min = Double.POSITIVE_INFINITY;
    double max = Double.NEGATIVE_INFINITY;
    double squares = 0;
    for (long i = 0; i < size; i++) {
      double value = tensor.getDouble(i);
      if (Double.isFinite(value)) {
        finite++;
        min = value < min ? value : min;
        max = value > max ? value : max;
        squares += (value * unit) * (value * unit);
      }
    }
    double rms = finite == 0 ? 0 : Math.sqrt(squares / (double) finite) / unit;
    return new Summary(finite, min, max, rms, unit);
  }
}
