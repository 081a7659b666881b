package io.lathe.internal.cuda.kernel;

import io.lathe.internal.cuda.lower.View;
import java.util.List;

/**
 * A launch of one of our own kernels, whose only argument is a struct of its operands' addresses.
 *
 * @param name of the template, and of the function in the source
 */
public record Kernel(String name, String source, Grid grid, List<View> operands) implements Launch {
  /** The launch's shape; {@code sharedBytes} counts dynamic shared memory alone. */
  public record Grid(int blocksX, int blocksY, int threads, int sharedBytes) {
    /** Returns the grid that gives each of {@code items} a thread. */
    static Grid covering(long items, int threads) {
      return blocks(Math.ceilDiv(items, threads), threads);
    }

    static Grid blocks(long count, int threads) {
      return new Grid(Math.toIntExact(count), 1, threads, 0);
    }
  }
}
