package io.lathe.internal.kernel.tune;

import io.lathe.plan.Progress;
import java.time.Duration;
import java.util.function.LongSupplier;

/** The time that a search may take, from when this is made. */
final class Budget {
  private final double seconds;
  private final LongSupplier nanos;
  private final long start;
  private int reported = -1;

  Budget(Duration length, LongSupplier nanos) {
    this.seconds = (double) length.toSeconds() + length.toNanosPart() / 1e9;
    this.nanos = nanos;
    this.start = nanos.getAsLong();
  }

  private double spent() {
    return (nanos.getAsLong() - start) / 1e9;
  }

  boolean isSpent(double part) {
    return spent() >= part * seconds;
  }

  boolean lasts(Duration time) {
    return spent() + (double) time.toSeconds() <= seconds;
  }

  void report(String work, Progress progress) {
    int done = (int) Math.min(spent(), steps() - 1);
    if (done != reported) {
      reported = done;
      progress.step(work, done, steps());
    }
  }

  void finish(String work, Progress progress) {
    progress.step(work, steps(), steps());
  }

  private int steps() {
    return Math.max(1, (int) seconds);
  }
}
