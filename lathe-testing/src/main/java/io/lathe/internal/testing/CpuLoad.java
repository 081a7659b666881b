package io.lathe.internal.testing;

import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/** Other work on the machine, until it is closed: a thread for each core, which sweeps memory. */
public final class CpuLoad implements AutoCloseable {
  private static final int LONGS = 1 << 19;
  private static final long LONGEST_BURST_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final List<Thread> threads;

  private CpuLoad(double rest) {
    threads =
        IntStream.range(0, Runtime.getRuntime().availableProcessors())
            .mapToObj(seed -> Thread.ofPlatform().daemon().start(() -> work(seed, rest)))
            .toList();
  }

  public static CpuLoad steady() {
    return new CpuLoad(0);
  }

  /** Each thread works for up to a second at a time, and rests for up to half a second. */
  public static CpuLoad inBursts() {
    return new CpuLoad(0.5);
  }

  private static void work(int seed, double rest) {
    SplittableRandom random = new SplittableRandom(seed);
    long[] memory = new long[LONGS];
    Thread self = Thread.currentThread();
    while (!self.isInterrupted()) {
      long end = System.nanoTime() + random.nextLong(LONGEST_BURST_NANOS);
      while (System.nanoTime() < end && !self.isInterrupted()) {
        for (int i = 0; i < LONGS; i++) {
          memory[i] += i;
        }
      }
      LockSupport.parkNanos((long) (rest * random.nextLong(LONGEST_BURST_NANOS)));
    }
  }

  @Override
  public void close() {
    threads.forEach(Thread::interrupt);
  }
}
