package io.lathe.internal.numerics.format;

/**
 * The vector functions of a small accelerator: short polynomials and one Newton step, in float32.
 * The bounds here are those of docs/precision.md, and each is a test.
 */
public final class Approximate {
  private static final float LOG2_E = 1.442695f;
  private static final float EXP_UNDERFLOW = -87.3f;
  private static final float EXP_OVERFLOW = 88.72f;

  private Approximate() {}

  /**
   * Returns 2ⁿ times a cubic in the fraction, where n + fraction = x log₂e. The relative error is
   * under 1.2e-4 from −87.3 to 88.72. Below that range the result is 0, and above it infinite.
   */
  public static float exp(float x) {
    if (x < EXP_UNDERFLOW) {
      return 0;
    }
    if (x > EXP_OVERFLOW) {
      return Float.POSITIVE_INFINITY;
    }
    float power = x * LOG2_E;
    float whole = (float) Math.floor(power);
    float f = power - whole;
    // Exact at 0 and 1, so the pieces join.
    float cubic = 1 + f * (0.695424f + f * (0.226308f + f * 0.078268f));
    return cubic * Float.intBitsToFloat(((int) whole + 127) << 23);
  }

  /** Returns 1 / (1 + exp(−x)), within 3e-5. */
  public static float sigmoid(float x) {
    return 1 / (1 + exp(-x));
  }

  /** Returns x · sigmoid(x), within 3e-5. */
  public static float silu(float x) {
    return x * sigmoid(x);
  }

  /**
   * Returns GELU's tanh form, written with a sigmoid. It is within 2e-5 of that form, and within
   * 5e-4 of the form with erf.
   */
  public static float gelu(float x) {
    return x * sigmoid(x * (1.5957692f + 0.071354814f * x * x));
  }

  /**
   * Returns 1 / √x from an estimate made of its bits, and one Newton step. The relative error is
   * under 1.8e-3. What is not a positive normal number gets the exact result.
   */
  public static float rsqrt(float x) {
    if (!(x >= Float.MIN_NORMAL && x <= Float.MAX_VALUE)) {
      return (float) (1 / Math.sqrt(x));
    }
    float estimate = Float.intBitsToFloat(0x5f3759df - (Float.floatToRawIntBits(x) >> 1));
    return estimate * (1.5f - 0.5f * (x * estimate) * estimate);
  }

  /**
   * Takes the softmax of each lane in place. Each result above 1e-30 is within a relative 2.4e-4.
   */
  public static void softmax(float[] values, Lanes lanes) {
    int stride = lanes.inner();
    for (int lane = 0; lane < lanes.outer() * stride; lane++) {
      int from = lane / stride * lanes.length() * stride + lane % stride;
      int to = from + lanes.length() * stride;
      float peak = Float.NEGATIVE_INFINITY;
      for (int i = from; i < to; i += stride) {
        peak = Math.max(peak, values[i]);
      }
      double sum = 0;
      for (int i = from; i < to; i += stride) {
        values[i] = exp(values[i] - peak);
        sum += values[i];
      }
      float share = (float) (1 / sum);
      for (int i = from; i < to; i += stride) {
        values[i] *= share;
      }
    }
  }

  /**
   * Divides each row in place by its root mean square, with the relative error of {@link #rsqrt}.
   *
   * @param centred whether the row's mean is taken off first
   */
  public static void normalize(float[] values, int length, boolean centred, float epsilon) {
    for (int from = 0; from < values.length; from += length) {
      double sum = 0;
      for (int i = from; centred && i < from + length; i++) {
        sum += values[i];
      }
      float mean = (float) (sum / length);
      double squares = 0;
      for (int i = from; i < from + length; i++) {
        values[i] -= mean;
        squares += (double) values[i] * values[i];
      }
      float factor = rsqrt((float) (squares / length) + epsilon);
      for (int i = from; i < from + length; i++) {
        values[i] *= factor;
      }
    }
  }
}
