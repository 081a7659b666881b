package io.lathe.internal.numerics.format;

import io.lathe.error.BadInputException;
import java.util.Arrays;

/**
 * Block floating point: signed integer mantissas that share the exponent of their block's largest
 * value. Mantissas round to nearest even, and saturate symmetrically.
 *
 * @param mantissaBits including the sign
 */
public record BlockFormat(int mantissaBits, int blockSize) {
  public static final BlockFormat DEFAULT = new BlockFormat(8, 64);

  /** A wider mantissa would not fit float32, in which the products are then computed. */
  private static final int MAX_BITS = 24;

  public BlockFormat {
    if (mantissaBits < 2 || mantissaBits > MAX_BITS) {
      throw new BadInputException(
          "a mantissa has from 2 to %s bits, not %s".formatted(MAX_BITS, mantissaBits));
    }
    if (blockSize < 1) {
      throw new BadInputException("a block has at least 1 value, not " + blockSize);
    }
  }

  /** Returns the storage of a value in a full block, with its share of an 8-bit exponent. */
  public double bitsPerValue() {
    return mantissaBits + (double) Byte.SIZE / blockSize;
  }

  /**
   * Rounds in place. Blocks run along one axis, whose last block may be short. A NaN or an infinity
   * stays, and does not set the exponent.
   */
  public void round(float[] values, Lanes lanes) {
    int inner = lanes.inner();
    float[] peaks = new float[inner];
    double[] steps = new double[inner];
    double limit = (1 << (mantissaBits - 1)) - 1;
    for (int outer = 0; outer < lanes.outer(); outer++) {
      for (int first = 0, count; first < lanes.length(); first += count) {
        count = Math.min(blockSize, lanes.length() - first);
        int from = (outer * lanes.length() + first) * inner;
        int to = from + count * inner;
        // Neighbouring blocks go together, so that memory is read in order whatever the axis.
        Arrays.fill(peaks, 0);
        for (int row = from; row < to; row += inner) {
          for (int i = 0; i < inner; i++) {
            float size = Math.abs(values[row + i]);
            if (size > peaks[i] && size <= Float.MAX_VALUE) {
              peaks[i] = size;
            }
          }
        }
        for (int i = 0; i < inner; i++) {
          steps[i] = Math.scalb(1.0, Math.getExponent(peaks[i]) - (mantissaBits - 2));
        }
        for (int row = from; row < to; row += inner) {
          for (int i = 0; i < inner; i++) {
            float value = values[row + i];
            if (Float.isFinite(value)) {
              double mantissa = Math.rint(value / steps[i]);
              double kept = Math.abs(mantissa) > limit ? Math.copySign(limit, mantissa) : mantissa;
              values[row + i] = (float) (kept * steps[i]);
            }
          }
        }
      }
    }
  }
}
