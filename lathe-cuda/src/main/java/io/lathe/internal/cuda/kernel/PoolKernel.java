package io.lathe.internal.cuda.kernel;

import io.lathe.internal.cuda.lower.Operation;
import java.util.List;

/** Specializes {@code pool.cu}. */
public final class PoolKernel implements Family {

  @Override
  public String name() {
    return "pool";
  }

  @Override
  public List<Variant> variants(Operation operation, Target target) {
    return operation instanceof Operation.Pooling pooling
        ? List.of(variant("", () -> List.of(kernel(pooling))))
        : List.of();
  }

  private Kernel kernel(Operation.Pooling pooling) {
    return new KernelBuilder(name())
        .geometry(pooling.geometry())
        .combine(pooling.combine())
        .flag("COUNT_PADDING", pooling.countPadding())
        .buildPerPixel(pooling.input(), pooling.epilogue(), pooling.output());
  }
}
