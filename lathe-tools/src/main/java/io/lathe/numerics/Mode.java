package io.lathe.numerics;

import java.util.Locale;

/** An arithmetic in which a model can be run. */
public enum Mode {
  /** The file as it is, with no optimization. */
  VANILLA,
  /** The rewritten model, in FP32. */
  BASELINE,
  /** Weights and activations in FP16, with sums in FP32. */
  FP16,
  /** Weights and activations in bfloat16, with sums in FP32. */
  BF16,
  /** Operands of products in scaled FP8 E4M3FN, and other operators' outputs in FP16. */
  FP8_E4M3,
  /** Operands of products in scaled FP8 E5M2, and other operators' outputs in FP16. */
  FP8_E5M2,
  /** The statically quantized model. */
  INT8,
  /** Operands of products in block floating point, and other operators' outputs in FP16. */
  BFP,
  /** {@link #BFP} with approximate vector functions. */
  BFP_APPROX;

  /** Whether Lathe imitates this arithmetic in FP32, so that its time says nothing of hardware. */
  public boolean simulated() {
    return this != VANILLA && this != BASELINE && this != INT8;
  }

  /** Returns the name as the command line spells it, such as {@code bfp-approx}. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
