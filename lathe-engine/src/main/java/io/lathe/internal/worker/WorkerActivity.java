package io.lathe.internal.worker;

import io.lathe.internal.util.UserFiles;
import java.io.File;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/** Sees from outside whether a process is using the CPU. */
final class WorkerActivity {
  private static final Duration GLANCE = Duration.ofMillis(1);

  /** Longer than the 10 ms ticks in which systems report a process's CPU time. */
  private static final Duration TICK = Duration.ofMillis(15);

  private WorkerActivity() {}

  /** Waits until no thread of a process runs, and returns false if that takes too long. */
  static boolean awaitIdle(ProcessHandle process, Duration patience) {
    long start = System.nanoTime();
    while (isBusy(process)) {
      if (System.nanoTime() - start > patience.toNanos()) {
        return false;
      }
      LockSupport.parkNanos(GLANCE.toNanos());
    }
    return true;
  }

  /**
   * On a crowded machine a spinning thread may get no CPU time, but Linux still shows its state.
   */
  private static boolean isBusy(ProcessHandle process) {
    File[] threads = new File("/proc/" + process.pid() + "/task").listFiles();
    if (threads == null) {
      Optional<Duration> before = process.info().totalCpuDuration();
      LockSupport.parkNanos(TICK.toNanos());
      return !before.equals(process.info().totalCpuDuration());
    }
    for (File thread : threads) {
      // A thread that has just ended has no file.
      String stat = UserFiles.textIfAny(thread.toPath().resolve("stat"));
      if (stat.startsWith(") R", stat.lastIndexOf(')'))) {
        return true;
      }
    }
    return false;
  }
}
