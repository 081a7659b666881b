package io.lathe.internal.cuda.kernel;

import java.util.List;

/** Our own kernel templates. */
public final class Families {
  public static final Family FIRST_CONV = new FirstConvKernel();
  public static final Family DEPTHWISE = new DepthwiseKernel();
  public static final Family IMPLICIT_GEMM = new ImplicitGemmKernel();
  public static final Family DIRECT_CONV = new DirectConvKernel();

  /** One for each kind of operation that is not a convolution. */
  public static final List<Family> OTHERS =
      List.of(
          new AttentionKernel(),
          new BatchedProductKernel(),
          new ElementwiseKernel(),
          new NormKernel(),
          new PoolKernel(),
          new ReduceKernel(),
          new ResizeKernel(),
          new SoftmaxKernel());

  private Families() {}
}
