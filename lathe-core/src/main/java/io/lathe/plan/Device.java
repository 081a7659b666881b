package io.lathe.plan;

/** Where a plan computes. */
public enum Device {
  CPU,
  CUDA
}
