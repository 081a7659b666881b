package io.lathe.internal.parity;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.lang.foreign.MemorySegment;

/**
 * How far a tensor's elements are from those expected: the sums from which every measure of error
 * follows. A NaN or an infinity that both sides have is no error.
 *
 * @param signal the sum of the squares of the finite expected values
 * @param noise that of the differences. It and the next three leave out pairs that are not finite
 * @param energy that of the actual values
 * @param product the inner product
 * @param nonFinite the pairs that differ in a NaN or an infinity
 * @param outliers the finite pairs that are outside their bound
 */
public record Discrepancy(
    double signal,
    double noise,
    double energy,
    double product,
    double maxError,
    Faults nonFinite,
    Faults outliers) {

  /**
   * Some elements, and the index of the first, which is {@link Long#MAX_VALUE} if there is none.
   */
  public record Faults(long count, long first) {
    static final Faults NONE = new Faults(0, Long.MAX_VALUE);

    Faults plus(long index) {
      return new Faults(count + 1, Math.min(first, index));
    }
  }

  public static Discrepancy of(Tensor expected, Tensor actual) {
    return between(expected, actual, 0, expected.shape().size());
  }

  /** Takes what a device has summed, where an infinite error stands for any that is not finite. */
  public static Discrepancy ofSums(double signal, double noise, double maxError) {
    Faults nonFinite = Double.isInfinite(maxError) ? Faults.NONE.plus(0) : Faults.NONE;
    return new Discrepancy(signal, noise, Double.NaN, Double.NaN, maxError, nonFinite, Faults.NONE);
  }

  /** Compares the elements from one index up to another. */
  public static Discrepancy between(Tensor expected, Tensor actual, long from, long to) {
    return measure(expected, actual, from, to, 0, Double.POSITIVE_INFINITY, 1);
  }

  /**
   * Also finds the elements that are off by more than {@code atol + rtol * |expected|}.
   *
   * @param unit scales the values in the sums, as {@link Summary#unit} does
   */
  public static Discrepancy bounded(
      Tensor expected, Tensor actual, double rtol, double atol, double unit) {
    return measure(expected, actual, 0, expected.shape().size(), rtol, atol, unit);
  }

  /** Returns the L2 norm of the differences over that of the expected values. */
  public double relativeL2() {
    if (nonFinite.count > 0) {
      return Double.POSITIVE_INFINITY;
    }
    return maxError == 0 ? 0 : Math.sqrt(noise) / Math.sqrt(signal);
  }

  /** Returns NaN where a NaN, an infinity or a zero vector on one side leaves no angle. */
  public double cosine() {
    if (nonFinite.count > 0) {
      return Double.NaN;
    }
    return maxError == 0 ? 1 : Math.clamp(product / Math.sqrt(signal * energy), -1, 1);
  }

  /** Returns how many elements are outliers or differ in being finite, and the first. */
  public Faults faults() {
    return new Faults(nonFinite.count + outliers.count, Math.min(nonFinite.first, outliers.first));
  }

  private static Discrepancy measure(
      Tensor expected, Tensor actual, long from, long to, double rtol, double atol, double unit) {
    boolean floats =
        expected.dataType() == DataType.FLOAT32 && actual.dataType() == DataType.FLOAT32;
    MemorySegment left = expected.data();
    MemorySegment right = actual.data();
    double signal = 0;
    double noise = 0;
    double energy = 0;
    double product = 0;
    double maxError = 0;
    Faults nonFinite = Faults.NONE;
    Faults outliers = Faults.NONE;
    for (long i = from; i < to; i++) {
      double want = floats ? left.getAtIndex(JAVA_FLOAT_UNALIGNED, i) : expected.getDouble(i);
      double got = floats ? right.getAtIndex(JAVA_FLOAT_UNALIGNED, i) : actual.getDouble(i);
      signal += Double.isFinite(want) ? (want * unit) * (want * unit) : 0;
      if (Double.isFinite(want) && Double.isFinite(got)) {
        double error = Math.abs(got - want);
        noise += (error * unit) * (error * unit);
        energy += (got * unit) * (got * unit);
        product += (want * unit) * (got * unit);
        maxError = error > maxError ? error : maxError;
        if (error > atol + rtol * Math.abs(want)) {
          outliers = outliers.plus(i);
        }
      } else if (Double.compare(want, got) != 0) {
        nonFinite = nonFinite.plus(i);
      }
    }
    return new Discrepancy(signal, noise, energy, product, maxError, nonFinite, outliers);
  }
}
