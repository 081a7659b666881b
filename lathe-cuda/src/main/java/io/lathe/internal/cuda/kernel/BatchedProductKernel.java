package io.lathe.internal.cuda.kernel;

import io.lathe.internal.cuda.lower.Formula;
import io.lathe.internal.cuda.lower.Operation;
import io.lathe.tensor.Shape;
import java.util.List;

/** Specializes {@code batched_product.cu}. */
public final class BatchedProductKernel implements Family {
  @Override
  public String name() {
    return "batched_product";
  }

  @Override
  public List<Variant> variants(Operation operation, Target target) {
    return operation instanceof Operation.BatchedProduct product
        ? List.of(variant("", () -> List.of(kernel(product))))
        : List.of();
  }

  private Kernel kernel(Operation.BatchedProduct product) {
    Shape out = product.output().shape();
    long m = out.dim(-2);
    long n = out.dim(-1);
    return new KernelBuilder(name())
        .constant("M", m)
        .constant("N", n)
        .constant("DEPTH", product.left().shape().dim(-1))
        .hook("left", Formula.of(product.left()), 1)
        .hook("right", Formula.of(product.right()), 1)
        .hook("epilogue", product.epilogue(), 1)
        .store(product.output(), 1)
        .build(
            Kernel.Grid.blocks(
                out.size() / m / n * Math.ceilDiv(m, 32) * Math.ceilDiv(n, 32), 256));
  }
}
