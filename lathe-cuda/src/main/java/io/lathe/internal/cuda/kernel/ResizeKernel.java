package io.lathe.internal.cuda.kernel;

import io.lathe.internal.cuda.lower.Formula;
import io.lathe.internal.cuda.lower.Operation;
import io.lathe.tensor.Shape;
import java.util.List;

/** Specializes {@code resize.cu}. */
public final class ResizeKernel implements Family {
  @Override
  public String name() {
    return "resize";
  }

  @Override
  public List<Variant> variants(Operation operation, Target target) {
    return operation instanceof Operation.Resize resize
        ? List.of(variant("", () -> List.of(kernel(resize))))
        : List.of();
  }

  private Kernel kernel(Operation.Resize resize) {
    Shape in = resize.input().shape();
    Shape out = resize.output().shape();
    return new KernelBuilder(name())
        .constant("N", in.dim(0))
        .constant("IN_H", in.dim(1))
        .constant("IN_W", in.dim(2))
        .constant("OUT_H", out.dim(1))
        .constant("OUT_W", out.dim(2))
        .constant("TAPS", resize.rows().shape().dim(1))
        .pointer("rows", resize.rows())
        .pointer("columns", resize.columns())
        .buildPerPixel(Formula.of(resize.input()), resize.epilogue(), resize.output());
  }
}
