package io.lathe.internal.machine;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * Finds out whether other work competes for this process's cores, by asking for all of them for a
 * moment. Unlike a load average, that is true of the present, and sees CPU masks, priorities, other
 * threads of this process and other guests of a hypervisor.
 */
public final class Contention {
  /** Several of a scheduler's time slices. */
  private static final long PROBE_NANOS = Duration.ofMillis(30).toNanos();

  /** A thread that reads the clock this late was off its core. Interrupts take less. */
  private static final long GAP_NANOS = 200_000;

  /** One other thread that never rests takes half a core from the probe. */
  private static final double BUSY_CORES = 0.25;

  /** What a system's housekeeping may take of each core. */
  private static final double HOUSEKEEPING = 0.02;

  private Contention() {}

  /** Returns whether the machine is busy now. The caller's own threads should be at rest. */
  public static boolean isBusy() {
    int cores = Runtime.getRuntime().availableProcessors();
    Thread.Builder threads = Thread.ofPlatform().daemon().name("lathe-contention");
    List<CompletableFuture<Double>> probes =
        Stream.generate(() -> CompletableFuture.supplyAsync(Contention::lostShare, threads::start))
            .limit(cores)
            .toList();
    double lostCores = probes.stream().mapToDouble(CompletableFuture::join).sum();
    return lostCores > BUSY_CORES + HOUSEKEEPING * cores;
  }

  /** Spins, and returns the share of the time in which this thread did not run. */
  private static double lostShare() {
    long start = System.nanoTime();
    long last = start;
    long lost = 0;
    while (last - start < PROBE_NANOS) {
      long now = System.nanoTime();
      lost += now - last > GAP_NANOS ? now - last : 0;
      last = now;
    }
    return (double) lost / (last - start);
  }
}
