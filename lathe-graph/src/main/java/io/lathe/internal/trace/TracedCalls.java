package io.lathe.internal.trace;

import io.lathe.internal.util.Stopwatch;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** Repeats a call for about a given time. */
public final class TracedCalls {
  private static final int WARM_UP = 2;
  private static final int FEWEST = 3;
  private static final int MOST = 1000;

  private TracedCalls() {}

  /** Returns the microseconds of each call after the first few. */
  public static List<Double> time(Runnable call, Duration time) {
    return repeat(() -> 1e3 * Stopwatch.millis(call), time, MOST);
  }

  /** Returns the results of the calls after the first few, which allocate and compile. */
  public static <T> List<T> repeat(Supplier<T> call, Duration time, int most) {
    for (int i = 0; i < WARM_UP; i++) {
      var _ = call.get();
    }
    List<T> results = new ArrayList<>();
    long start = System.nanoTime();
    while (results.size() < FEWEST
        || (results.size() < most
            && Duration.ofNanos(System.nanoTime() - start).compareTo(time) < 0)) {
      results.add(call.get());
    }
    return results;
  }
}
