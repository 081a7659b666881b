package io.lathe.internal.kernel.lower;

/** How many values become one. The order is that of {@code op::Combine} in kernels. */
public enum Combine {
  SUM,
  MEAN,
  MAX,
  MIN,
  PRODUCT
}
