package io.lathe.internal.sweep;

import com.google.common.util.concurrent.Uninterruptibles;
import io.lathe.error.LatheException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Threads that start together, and all stop if one fails. None outlives {@link #run}. */
final class Callers {
  private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();
  private volatile boolean stopped;

  interface Work {
    /** Makes one caller's calls, as long as {@code goOn} allows. */
    void run(int caller, BooleanSupplier goOn);
  }

  private Callers() {}

  /**
   * Runs the work on each thread, and throws the first failure.
   *
   * @param meanwhile runs on this thread once in each interval, and returns false to end the work
   */
  static void run(int count, Work work, Duration interval, BooleanSupplier meanwhile) {
    new Callers().supervise(count, work, interval, meanwhile);
  }

  private void supervise(int count, Work work, Duration interval, BooleanSupplier meanwhile) {
    CountDownLatch ready = new CountDownLatch(count);
    CountDownLatch done = new CountDownLatch(count);
    List<Thread> threads = new ArrayList<>();
    try {
      for (int i = 0; i < count; i++) {
        int caller = i;
        threads.add(
            Thread.ofPlatform()
                .name("lathe-caller-" + i)
                // A command's time limit would hand each call to yet another thread.
                .inheritInheritableThreadLocals(false)
                .start(() -> call(work, caller, ready, done)));
      }
      while (!done.await(interval.toNanos(), TimeUnit.NANOSECONDS) && meanwhile.getAsBoolean()) {
        // The condition does the work.
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new LatheException("interrupted while measuring", e);
    } finally {
      stopped = true;
      while (ready.getCount() > 0) {
        ready.countDown();
      }
      // The plan and its inputs must outlive the calls in progress.
      threads.forEach(Uninterruptibles::joinUninterruptibly);
    }
    switch (failure.get()) {
      case null -> {}
      case RuntimeException e -> throw e;
      case Error e -> throw e;
      case Throwable e -> throw new LatheException("a caller failed: " + e, e);
    }
  }

  private void call(Work work, int caller, CountDownLatch ready, CountDownLatch done) {
    try {
      ready.countDown();
      ready.await();
      work.run(caller, () -> !stopped);
    } catch (Throwable e) {
      failure.compareAndSet(null, e);
      stopped = true;
    } finally {
      done.countDown();
    }
  }
}
