package io.lathe.internal.kernel.lower;

/** How far lowering departs from the model as written. */
public enum Style {
  /** FP32 in the model's own layout, one step a node. */
  PLAIN,
  /** FP16 and channels-last, one step a node. */
  HALF,
  /** FP16 and channels-last, with nodes fused and Concat written in place. */
  FUSED;

  public ElementType storage() {
    return this == PLAIN ? ElementType.F32 : ElementType.F16;
  }

  public boolean channelsLast() {
    return this != PLAIN;
  }

  public boolean fuses() {
    return this == FUSED;
  }
}
