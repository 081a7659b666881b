package io.lathe.internal.kernel.lower;

import java.util.Locale;

/** What a step is to the convolution or product next to it, when one kernel does both. */
public enum MergeRole {
  /** A 1×1 convolution or product before it. */
  EXPAND(true, false),
  /** A LayerNorm or RMSNorm before it. */
  NORM(true, true),
  /** A 1×1 convolution or product after it. */
  PROJECT(false, false),
  /** A pool after it. */
  POOL(false, false),
  /** A reduction over each image's pixels after it. */
  REDUCE(false, true),
  /** A LayerNorm or RMSNorm after it. The tensor between them is written only if others read it. */
  POST_NORM(false, false);

  private final boolean comesFirst;
  private final boolean keeps;

  MergeRole(boolean comesFirst, boolean keeps) {
    this.comesFirst = comesFirst;
    this.keeps = keeps;
  }

  public boolean comesFirst() {
    return comesFirst;
  }

  /** Whether the tensor between the two is still written, since as a rule others read it too. */
  public boolean keeps() {
    return keeps;
  }

  public String label() {
    return name().toLowerCase(Locale.ROOT);
  }
}
