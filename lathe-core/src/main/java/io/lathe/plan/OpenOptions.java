package io.lathe.plan;

import io.lathe.error.BadInputException;
import java.util.Objects;
import java.util.OptionalInt;

/**
 * How to open a saved plan. Each {@code with} method returns a changed copy.
 *
 * <pre>{@code
 * Plan plan = Bundle.open(folder, OpenOptions.defaults().withThreads(4));
 * }</pre>
 */
public final class OpenOptions {
  private static final OpenOptions DEFAULTS =
      new OpenOptions(OptionalInt.empty(), false, Progress.LOGGED);

  private final OptionalInt threads;
  private final boolean trustsKernels;
  private final Progress progress;

  private OpenOptions(OptionalInt threads, boolean trustsKernels, Progress progress) {
    this.threads = threads;
    this.trustsKernels = trustsKernels;
    this.progress = progress;
  }

  /** Threads follow this machine, a user's kernels are refused, and notices are logged. */
  public static OpenOptions defaults() {
    return DEFAULTS;
  }

  /**
   * Sets how many CPU threads work on one call.
   *
   * @throws BadInputException unless there is at least one
   */
  public OpenOptions withThreads(int count) {
    if (count < 1) {
      throw new BadInputException("the number of threads must be 1 or more, not " + count);
    }
    return new OpenOptions(OptionalInt.of(count), trustsKernels, progress);
  }

  /** Sets whether a user's kernels may be loaded. They can do all that this process can. */
  public OpenOptions withTrustedKernels(boolean trusted) {
    return new OpenOptions(threads, trusted, progress);
  }

  /** Sets who hears of notices and of slow steps, such as recompiling for another GPU. */
  public OpenOptions withProgress(Progress listener) {
    return new OpenOptions(threads, trustsKernels, Objects.requireNonNull(listener, "listener"));
  }

  /** Returns the CPU threads for one call, or nothing if they should follow this machine. */
  public OptionalInt threads() {
    return threads;
  }

  public boolean trustsKernels() {
    return trustsKernels;
  }

  public Progress progress() {
    return progress;
  }
}
