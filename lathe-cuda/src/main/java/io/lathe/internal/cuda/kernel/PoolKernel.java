package io.lathe.internal.cuda.kernel;

import io.lathe.internal.cuda.lower.Operation;
import java.util.List;

/** Specializes {@code pool.cu}. */
public final class PoolKernel implements Family {
  private static final int THREADS = 128;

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
    long channels = pooling.output().shape().dim(-1);
    boolean planar = pooling.output().layout().stride(-1) != 1;
    int length = planar ? 1 : KernelBuilder.vectorLength(channels);
    return new KernelBuilder(name())
        .constant("THREADS", THREADS)
        .geometry(pooling.geometry())
        .constant("C", channels)
        .constant("V", length)
        .combine(pooling.combine())
        .flag("COUNT_PADDING", pooling.countPadding())
        .flag("PLANAR", planar)
        .hook("input", pooling.input(), length)
        .hook("epilogue", pooling.epilogue(), length)
        .store(pooling.output(), length)
        .build(Kernel.Grid.covering(pooling.output().shape().size() / length, THREADS));
  }
}
