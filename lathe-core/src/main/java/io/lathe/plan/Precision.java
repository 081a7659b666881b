package io.lathe.plan;

/** The narrowest format in which a plan keeps float32 values. It sets the default tolerance. */
public enum Precision {
  FP32,
  TF32,
  FP16,
  INT8,
  FP8,
  INT4;

  /** Whether a plan of this precision competes only where the user allows it. */
  public boolean isLossy() {
    return compareTo(FP16) > 0;
  }
}
