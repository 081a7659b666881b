package io.lathe.internal.kernel.cpu;

import java.time.Duration;
import java.util.function.DoubleSupplier;
import java.util.function.LongSupplier;

/**
 * Times a new session. Its first two calls fault its memory in, and on a busy machine most long
 * calls wait for a thread that has lost its core, while short ones slip through. Both only add
 * time, so the best of several turns is what compares a slow choice fairly with a fast one.
 */
final class Turns {
  /** Beside calls that use this up in one turn, such delays are small. */
  private static final Duration LIMIT = Duration.ofMillis(500);

  private Turns() {}

  static double fastest(int turns, DoubleSupplier turn) {
    return fastest(turns, turn, System::nanoTime);
  }

  static double fastest(int turns, DoubleSupplier turn, LongSupplier nanos) {
    long start = nanos.getAsLong();
    double best = turn.getAsDouble();
    for (int i = 1; i < turns && nanos.getAsLong() - start < LIMIT.toNanos(); i++) {
      best = Math.min(best, turn.getAsDouble());
    }
    return best;
  }
}
