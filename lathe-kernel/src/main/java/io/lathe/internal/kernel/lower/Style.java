package io.lathe.internal.kernel.lower;

/** How far lowering departs from the model as written. */
public enum Style {
  /** FP32 in the model's own layout, one step a node. */
  PLAIN,
  /** FP16 and channels-last, one step a node. */
  HALF,
  /** FP16 and channels-last, with nodes fused and Concat written in place. */
  FUSED,
  /** The same, but with the operands of large matrix products in FP8. */
  FP8,
  /** As {@link #FUSED}, but in FP16 only where the model itself is. */
  MIXED,
  /** As {@link #FUSED}, but in FP32, with large products in TF32. */
  TF32,
  /**
   * FP32 in the model's own layout, with nodes fused: for kernels that run inside a CPU session.
   */
  ROW_MAJOR;

  public boolean channelsLast() {
    return this != PLAIN && this != ROW_MAJOR;
  }

  public boolean fuses() {
    return this != PLAIN && this != HALF;
  }
}
