package io.lathe.internal.sweep;

import com.google.common.math.Stats;
import io.lathe.internal.util.Quantiles;
import io.lathe.plan.Plan;
import io.lathe.tensor.Tensor;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.stream.LongStream;

/**
 * Callers that each make their next call as soon as the last has returned.
 *
 * @param clock in nanoseconds
 */
public record Load(Plan plan, Map<String, Tensor> inputs, int callers, LongSupplier clock) {
  /** Every time is kept, for exact percentiles; this many take 80 MB. */
  public static final int MAX_CALLS = 10_000_000;

  private static final Duration POLL = Duration.ofMillis(100);

  /** How long each caller goes on: until it has both made these calls and spent this time. */
  public record Length(int calls, Duration time) {}

  /**
   * The calls of all callers.
   *
   * @param nanos in ascending order
   * @param seconds from the start of the first call to the end of the last
   */
  @SuppressWarnings("ArrayRecordComponent")
  public record Times(long[] nanos, double seconds) {
    public double meanMs() {
      return Arrays.stream(nanos).average().orElseThrow() / 1e6;
    }

    /** Returns the sample's standard deviation, which needs two calls. */
    public double deviationMs() {
      return Stats.of(nanos).sampleStandardDeviation() / 1e6;
    }

    /** Returns the least time within which this percentage of the calls ended. */
    public double percentileMs(int percent) {
      return nanos[Quantiles.index(nanos.length, _ -> 1, nanos.length, percent / 100.0)] / 1e6;
    }
  }

  private static final class Log {
    final LongStream.Builder nanos = LongStream.builder();
    long start;
    long end;
  }

  /** Runs the callers, and {@code poll} before, after, and ten times a second in between. */
  public Times run(Length length, Runnable poll) {
    poll.run();
    Log[] logs = new Log[callers];
    Callers.run(
        callers,
        (caller, goOn) -> logs[caller] = call(length, goOn),
        POLL,
        () -> {
          poll.run();
          return true;
        });
    poll.run();
    long start = Arrays.stream(logs).mapToLong(log -> log.start).min().orElseThrow();
    long end = Arrays.stream(logs).mapToLong(log -> log.end).max().orElseThrow();
    long[] nanos = Arrays.stream(logs).flatMapToLong(log -> log.nanos.build()).toArray();
    Arrays.sort(nanos);
    return new Times(nanos, Math.max(end - start, 1) / 1e9);
  }

  private Log call(Length length, BooleanSupplier goOn) {
    Log log = new Log();
    long time = length.time().toNanos();
    log.start = clock.getAsLong();
    log.end = log.start;
    for (int calls = 0; calls < MAX_CALLS / callers && goOn.getAsBoolean(); calls++) {
      if (calls >= length.calls() && log.end - log.start >= time) {
        break;
      }
      long before = clock.getAsLong();
      plan.run(inputs).close();
      log.end = clock.getAsLong();
      log.nanos.add(Math.max(log.end - before, 1));
    }
    return log;
  }
}
