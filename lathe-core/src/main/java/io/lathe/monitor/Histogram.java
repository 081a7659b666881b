package io.lathe.monitor;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.LongAdder;

/** Counts times without a lock, in 32 buckets for each power of two of nanoseconds. */
final class Histogram {
  private static final int BITS = 5;
  private static final int STEPS = 1 << BITS;

  /** Over an hour. Longer calls count as this long. */
  private static final long LONGEST = (1L << 42) - 1;

  private final AtomicLongArray counts = new AtomicLongArray(index(LONGEST) + 1);
  private final LongAdder total = new LongAdder();

  void add(long nanos) {
    counts.incrementAndGet(index(Math.clamp(nanos, 0, LONGEST)));
    total.add(nanos);
  }

  private static int index(long nanos) {
    int shift = Math.max(Long.SIZE - 1 - Long.numberOfLeadingZeros(nanos) - BITS, 0);
    return shift * STEPS + (int) (nanos >> shift);
  }

  private static long end(int index) {
    int shift = Math.max(index / STEPS - 1, 0);
    return (index - (long) shift * STEPS + 1) << shift;
  }

  Latencies read() {
    List<Latencies.Bucket> buckets = new ArrayList<>();
    for (int i = 0; i < counts.length(); i++) {
      long calls = counts.get(i);
      if (calls > 0) {
        buckets.add(new Latencies.Bucket(end(i) / 1e6, calls));
      }
    }
    return new Latencies(total.sum() / 1e6, buckets);
  }
}
