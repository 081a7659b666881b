package io.lathe.internal.cuda.exec;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.lathe.error.BadInputException;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.driver.PinnedMemory;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Safeguards;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/**
 * A {@link Buffer.Status} in pinned host memory. Kernels write it there only when a call fails, so
 * reading it needs no transfer.
 */
final class CallStatus implements AutoCloseable {
  private static final long BYTES = new Buffer.Status().bytes();
  private static final MemorySegment CLEAR = MemorySegment.ofArray(new byte[(int) BYTES]);

  /**
   * What kernels have reported.
   *
   * @param table 1 + the number of a table that was read at {@code index}, outside it; else 0
   * @param size the length of that table
   * @param hidden whether a value was lost that an index may have been computed from
   */
  record Failure(long table, long size, long index, boolean hidden) {
    /** Returns the caller's mistake, unless a wider precision has yet to show that it is one. */
    Optional<BadInputException> badIndex(Safeguards safeguards) {
      return Optional.of(table)
          .filter(number -> number > 0)
          .map(number -> safeguards.tables().get(number.intValue() - 1))
          .filter(read -> !(hidden && read.derived()))
          .map(read -> read.error(index, size));
    }
  }

  private final PinnedMemory pinned;
  private final MemorySegment words;

  CallStatus(Gpu gpu) {
    this.pinned = new PinnedMemory(gpu);
    this.words = pinned.reserve(BYTES).asSlice(0, BYTES).fill((byte) 0);
  }

  /** Returns the address, which is the same on the GPU. */
  long address() {
    return words.address();
  }

  boolean isClear() {
    return words.mismatch(CLEAR) < 0;
  }

  /** Returns any failure and clears it. The caller has waited for the calls that write here. */
  Optional<Failure> take() {
    if (isClear()) {
      return Optional.empty();
    }
    Failure failure =
        new Failure(
            (int) word(Buffer.Status.BAD_INDEX),
            word(Buffer.Status.BAD_INDEX) >> Integer.SIZE,
            word(Buffer.Status.BAD_INDEX + 1),
            word(Buffer.Status.HIDDEN) != 0);
    words.fill((byte) 0);
    return Optional.of(failure);
  }

  private long word(int index) {
    return words.getAtIndex(JAVA_LONG, index);
  }

  @Override
  public void close() {
    pinned.close();
  }
}
