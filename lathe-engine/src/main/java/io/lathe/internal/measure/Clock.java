package io.lathe.internal.measure;

import io.lathe.internal.machine.Contention;
import io.lathe.internal.util.IdleThreads;
import java.time.Duration;

/** Time as the optimizer sees it, so that tests can simulate it. */
public interface Clock {
  Clock SYSTEM =
      new Clock() {
        @Override
        public long nanos() {
          return System.nanoTime();
        }

        @Override
        public void awaitIdle() {
          IdleThreads.await();
        }

        @Override
        public boolean isBusy() {
          return Contention.isBusy();
        }

        @Override
        public Duration cpuTime() {
          return ProcessHandle.current().info().totalCpuDuration().orElse(Duration.ZERO);
        }
      };

  /** Returns nanoseconds since some fixed moment. */
  long nanos();

  /** Waits until the threads of the plan that ran last have stopped spinning. */
  void awaitIdle();

  /** Returns whether other work competes for the cores now. No plan's threads may be spinning. */
  default boolean isBusy() {
    return false;
  }

  /** Returns the CPU time that this process has used, or zero if that is unknown. */
  default Duration cpuTime() {
    return Duration.ZERO;
  }
}
