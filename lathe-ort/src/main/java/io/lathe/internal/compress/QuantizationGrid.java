package io.lathe.internal.compress;

/** The 256 values that an activation may take: {@code scale * (byte - zeroPoint)}. */
record QuantizationGrid(float scale, int zeroPoint) {
  static final int STEPS = 255;

  /** The product of two such scales is still a normal float. */
  static final float FINEST = 1e-18f;

  /** Returns the grid over a range that is widened to hold zero, which padding needs exactly. */
  static QuantizationGrid over(double low, double high) {
    double from = Math.min(low, 0);
    double width = Math.max(high, 0) - from;
    float scale = width == 0 ? 1 : Math.max((float) (width / STEPS), FINEST);
    return new QuantizationGrid(scale, (int) Math.clamp(Math.rint(-from / scale), 0, STEPS));
  }

  double low() {
    return -zeroPoint * (double) scale;
  }

  double high() {
    return (STEPS - zeroPoint) * (double) scale;
  }
}
