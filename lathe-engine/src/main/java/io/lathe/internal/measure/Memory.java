package io.lathe.internal.measure;

import java.util.function.LongBinaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A plan's memory, in bytes. A figure is null where it cannot be read: the host's anywhere but on
 * Linux, and the device's for a plan that does not tell.
 *
 * @param hostPeakBytes the largest resident set so far of the process that holds the plan, with the
 *     JVM and whatever else is in it
 * @param hostIncrementalBytes how much that resident set grew while the plan was built and first
 *     called
 * @param devicePeakBytes the most GPU memory that the plan has held between calls: weights, arenas
 *     and workspace, without the driver's context
 * @param deviceIncrementalBytes the GPU memory that the plan holds now
 */
public record Memory(
    @Nullable Long hostPeakBytes,
    @Nullable Long hostIncrementalBytes,
    @Nullable Long devicePeakBytes,
    @Nullable Long deviceIncrementalBytes) {

  /** Returns the memory of two plans together. Summed peaks are an upper bound. */
  public Memory plus(Memory other) {
    return new Memory(
        both(hostPeakBytes, other.hostPeakBytes, Long::sum),
        both(hostIncrementalBytes, other.hostIncrementalBytes, Long::sum),
        both(devicePeakBytes, other.devicePeakBytes, Long::sum),
        both(deviceIncrementalBytes, other.deviceIncrementalBytes, Long::sum));
  }

  /** Returns these peaks, with only the growth since an earlier reading as the increments. */
  public Memory since(Memory earlier) {
    LongBinaryOperator growth = (now, before) -> Math.max(now - before, 0);
    return new Memory(
        hostPeakBytes,
        both(hostIncrementalBytes, earlier.hostIncrementalBytes, growth),
        devicePeakBytes,
        both(deviceIncrementalBytes, earlier.deviceIncrementalBytes, growth));
  }

  private static @Nullable Long both(@Nullable Long a, @Nullable Long b, LongBinaryOperator rule) {
    return a == null || b == null ? null : rule.applyAsLong(a, b);
  }
}
