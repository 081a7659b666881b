package io.lathe.plan;

/** The narrowest format in which a plan keeps float32 values. It sets the default tolerance. */
public enum Precision {
  FP32,
  TF32,
  FP16
}
