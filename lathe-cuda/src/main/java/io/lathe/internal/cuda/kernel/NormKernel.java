package io.lathe.internal.cuda.kernel;

import io.lathe.internal.cuda.lower.Operation;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Specializes {@code normalize.cu}. */
public final class NormKernel implements Family {
  private static final int THREADS = 128;
  private static final int MAX_VALUES_PER_THREAD = 64;

  @Override
  public String name() {
    return "normalize";
  }

  @Override
  public List<Variant> variants(Operation operation, Target target) {
    if (!(operation instanceof Operation.Norm norm)) {
      return List.of();
    }
    long columns = norm.output().shape().dim(-1);
    long rows = norm.output().shape().size() / columns;
    // With few rows only latency counts; with many, a thread should have several loads in flight.
    double ideal = columns / (rows < 8L * target.multiprocessors() ? 8.0 : 24.0);
    return Stream.iterate(1, lanes -> lanes <= 512, lanes -> 2 * lanes)
        .filter(lanes -> columns <= (long) lanes * MAX_VALUES_PER_THREAD)
        .sorted(Comparator.comparingDouble(lanes -> Math.abs(Math.log(lanes / ideal))))
        .limit(3)
        .map(lanes -> variant("lanes=" + lanes, () -> List.of(kernel(norm, rows, columns, lanes))))
        .toList();
  }

  private Kernel kernel(Operation.Norm norm, long rows, long columns, int lanes) {
    int length = KernelBuilder.vectorLength(columns);
    int threads = lanes > 32 ? lanes : THREADS;
    return new KernelBuilder(name())
        .constant("THREADS", threads)
        .constant("LANES", lanes)
        .constant("ROWS", rows)
        .constant("COLUMNS", columns)
        .constant("V", length)
        .flag("CENTERED", norm.centered())
        .real("EPSILON", norm.epsilon())
        .hook("input", norm.input(), length)
        .hook("epilogue", norm.epilogue(), length)
        .store(norm.output(), length)
        .build(Kernel.Grid.covering(rows * lanes, threads));
  }
}
