package io.lathe.internal.util;

import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.FutureTask;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * How long one call of a model may take in this process. A command sets it for all that it does, on
 * its own thread and those that it starts. A plan that serves has none.
 */
public final class TimeLimit {
  /** A call under this limit ends only if its thread is interrupted. */
  public static final Duration UNTIL_INTERRUPTED = ChronoUnit.FOREVER.getDuration();

  /** How long a call has to end after it has been told to. */
  private static final Duration GRACE = Duration.ofSeconds(1);

  private static final ThreadLocal<@Nullable Duration> CURRENT = new InheritableThreadLocal<>();

  private static final Executor THREADS =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          1,
          TimeUnit.SECONDS,
          new SynchronousQueue<>(),
          Thread.ofPlatform()
              .name("lathe-call-", 0)
              .daemon()
              .inheritInheritableThreadLocals(false)
              .factory());

  private TimeLimit() {}

  public static Optional<Duration> current() {
    return Optional.ofNullable(CURRENT.get());
  }

  /** Does work in which each call has this limit. */
  public static <T> T of(Duration limit, Supplier<T> work) {
    Duration outer = CURRENT.get();
    CURRENT.set(limit);
    try {
      return work.get();
    } finally {
      CURRENT.set(outer);
    }
  }

  /** Does the same, but keeps a shorter limit that is in force. */
  public static <T> T atMost(Duration limit, Supplier<T> work) {
    return of(current().filter(outer -> outer.compareTo(limit) < 0).orElse(limit), work);
  }

  /**
   * Makes a call on another thread, and waits for it until the limit or an interrupt. A call that
   * does not heed {@code stop} is left to end by itself, so it must hold all that it uses.
   *
   * @param what names the call in the error
   * @throws BadInputException at the limit
   * @throws LatheException at an interrupt, which stays set
   */
  public static <T> T call(String what, Supplier<T> call, Runnable stop) {
    Duration limit = current().orElse(UNTIL_INTERRUPTED);
    FutureTask<T> task = new FutureTask<>(call::get);
    THREADS.execute(task);
    try {
      return task.get(TimeUnit.NANOSECONDS.convert(limit), TimeUnit.NANOSECONDS);
    } catch (ExecutionException e) {
      throw Failures.unchecked(Objects.requireNonNullElse(e.getCause(), e));
    } catch (TimeoutException e) {
      end(task, stop);
      throw new BadInputException(
          ("%s did not end within %s s, and was stopped. A Loop may never end on these inputs;"
                  + " if the model is only slow, raise the limit (--timeout)")
              .formatted(
                  what,
                  BigDecimal.valueOf(limit.toMillis(), 3).stripTrailingZeros().toPlainString()),
          e);
    } catch (InterruptedException e) {
      end(task, stop);
      Thread.currentThread().interrupt();
      throw new LatheException(what + " was interrupted", e);
    }
  }

  private static void end(FutureTask<?> task, Runnable stop) {
    stop.run();
    try {
      task.get(GRACE.toMillis(), TimeUnit.MILLISECONDS);
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    } catch (ExecutionException | TimeoutException _) {
      // It has stopped, or is left to itself.
    }
  }

  /** Whether a failure comes from the limit or an interrupt, and so says nothing of the model. */
  public static boolean isStop(Throwable failure) {
    Throwable cause = failure.getCause();
    return cause instanceof TimeoutException
        || cause instanceof InterruptedException
        || (cause != null && isStop(cause));
  }
}
