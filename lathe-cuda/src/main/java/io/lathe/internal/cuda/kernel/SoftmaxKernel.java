package io.lathe.internal.cuda.kernel;

import io.lathe.internal.cuda.lower.Operation;
import java.util.List;

/** Specializes {@code softmax.cu}. */
public final class SoftmaxKernel implements Family {
  private static final int THREADS = 128;

  @Override
  public String name() {
    return "softmax";
  }

  @Override
  public List<Variant> variants(Operation operation, Target target) {
    return operation instanceof Operation.Softmax softmax
        ? List.of(variant("", () -> List.of(kernel(softmax))))
        : List.of();
  }

  private Kernel kernel(Operation.Softmax softmax) {
    long columns = softmax.output().shape().dim(-1);
    long rows = softmax.output().shape().size() / columns;
    return new KernelBuilder(name())
        .constant("THREADS", THREADS)
        .constant("ROWS", rows)
        .constant("COLUMNS", columns)
        .flag("LOGARITHM", softmax.logarithm())
        .hook("input", softmax.input(), 1)
        .hook("epilogue", softmax.epilogue(), 1)
        .store(softmax.output(), 1)
        .build(Kernel.Grid.covering(rows * 32, THREADS));
  }
}
