package io.lathe.internal.measure;

import io.lathe.internal.util.IdleThreads;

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
      };

  /** Returns nanoseconds since some fixed moment. */
  long nanos();

  /** Waits until the threads of the plan that ran last have stopped spinning. */
  void awaitIdle();
}
