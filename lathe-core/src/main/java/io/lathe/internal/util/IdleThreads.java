package io.lathe.internal.util;

import java.time.Duration;
import java.util.Optional;

/**
 * Makes timing one CPU plan after another fair. A runtime's workers spin after a call, ready for
 * the next: ONNX Runtime's for about 50 ms each. They would take cores from the plan that is timed
 * next, and switching the spinning off would slow their own plan.
 */
public final class IdleThreads {
  /** Longer than the 10 ms ticks in which systems report a process's CPU time. */
  private static final Duration POLL = Duration.ofMillis(15);

  /** A service that optimizes while it serves is never idle. */
  private static final int MAX_POLLS = 10;

  private IdleThreads() {}

  /** Waits, for 150 ms at most, until this process has stopped using the CPU. */
  public static void await() {
    Optional<Duration> before = cpuTime();
    for (int poll = 0; poll < MAX_POLLS; poll++) {
      try {
        Thread.sleep(POLL);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        return;
      }
      Optional<Duration> now = cpuTime();
      if (now.isPresent() && now.equals(before)) {
        return;
      }
      before = now;
    }
  }

  private static Optional<Duration> cpuTime() {
    return ProcessHandle.current().info().totalCpuDuration();
  }
}
