package io.lathe.internal.kernel.lower;

/** How far lowering departs from the model as written. */
public enum Style {
  /** FP32 in the model's own layout, one step a node. */
  PLAIN,
  /** FP16 and channels-last, one step a node. */
  HALF,
  /** FP16 and channels-last, with nodes fused and Concat written in place. */
  FUSED,
  /**
   * FP32 in the model's own layout, with nodes fused: for kernels that run inside a CPU session.
   */
  ROW_MAJOR;

  public ElementType storage() {
    return channelsLast() ? ElementType.F16 : ElementType.F32;
  }

  public boolean channelsLast() {
    return this == HALF || this == FUSED;
  }

  public boolean fuses() {
    return this == FUSED || this == ROW_MAJOR;
  }
}
