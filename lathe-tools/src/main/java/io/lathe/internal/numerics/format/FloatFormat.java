package io.lathe.internal.numerics.format;

/** A binary floating-point format narrower than float32, with subnormal numbers. */
public enum FloatFormat {
  FP16(10, -14, 65504f, Float.POSITIVE_INFINITY),
  BF16(7, -126, 0x1.fep127f, Float.POSITIVE_INFINITY),
  E4M3FN(3, -6, 448f, Float.NaN),
  E5M2(2, -14, 57344f, Float.POSITIVE_INFINITY);

  private static final int FLOAT_FRACTION_BITS = 23;

  private final int dropped;
  private final float smallestNormal;
  private final float largest;
  private final float beyond;

  /** The spacing of float32 at this number is that of this format's subnormal numbers. */
  private final float subnormalShift;

  FloatFormat(int fractionBits, int minExponent, float largest, float beyond) {
    this.dropped = FLOAT_FRACTION_BITS - fractionBits;
    this.smallestNormal = Math.scalb(1f, minExponent);
    this.subnormalShift = Math.scalb(1f, minExponent + dropped);
    this.largest = largest;
    this.beyond = beyond;
  }

  /** Returns the largest finite value. */
  public float largest() {
    return largest;
  }

  /**
   * Returns the nearest value, with ties to even. One beyond the range becomes an infinity, or NaN
   * in a format that has none.
   */
  public float round(float value) {
    float size = Math.abs(value);
    if (!(size >= smallestNormal)) {
      return Math.copySign((size + subnormalShift) - subnormalShift, value);
    }
    int bits = Float.floatToRawIntBits(size);
    int carried = bits + (1 << (dropped - 1)) - 1 + ((bits >> dropped) & 1);
    float rounded = Float.intBitsToFloat(carried & (-1 << dropped));
    return Math.copySign(rounded > largest ? beyond : rounded, value);
  }

  /** Rounds values in place, and returns how many finite ones were beyond the range. */
  public long round(float[] values) {
    long overflows = 0;
    for (int i = 0; i < values.length; i++) {
      float rounded = round(values[i]);
      if (!Float.isFinite(rounded) && Float.isFinite(values[i])) {
        overflows++;
      }
      values[i] = rounded;
    }
    return overflows;
  }

  /** Rounds in place under one scale, which takes the largest finite size to {@link #largest}. */
  public void roundScaled(float[] values) {
    float peak = 0;
    for (float value : values) {
      float size = Math.abs(value);
      if (size > peak && size <= Float.MAX_VALUE) {
        peak = size;
      }
    }
    float scale = Math.max(peak / largest, Float.MIN_NORMAL);
    for (int i = 0; i < values.length; i++) {
      values[i] = round(values[i] / scale) * scale;
    }
  }
}
