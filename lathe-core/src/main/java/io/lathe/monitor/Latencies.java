package io.lathe.monitor;

import io.lathe.error.BadInputException;
import io.lathe.internal.util.Quantiles;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * A histogram of the times of calls.
 *
 * @param buckets those that hold calls, fastest first; each is at most 1/32 as wide as its times
 */
public record Latencies(double totalMs, List<Bucket> buckets) {
  static final Latencies NONE = new Latencies(0, List.of());

  /** The calls that took less than this, and too long for any bucket before. */
  public record Bucket(double belowMs, long calls) {}

  public Latencies {
    buckets = List.copyOf(buckets);
  }

  public long calls() {
    return buckets.stream().mapToLong(Bucket::calls).sum();
  }

  /** Returns the mean; NaN without calls. */
  public double meanMs() {
    return buckets.isEmpty() ? Double.NaN : totalMs / calls();
  }

  /** Returns a percentile, from 0 to 100, at most 1/32 too high; NaN without calls. */
  public double percentileMs(double percent) {
    if (!(percent >= 0 && percent <= 100)) {
      throw new BadInputException("a percentile is from 0 to 100, not " + percent);
    }
    int index =
        Quantiles.index(
            buckets.size(), i -> (double) buckets.get(i).calls(), (double) calls(), percent / 100);
    return buckets.isEmpty() ? Double.NaN : buckets.get(index).belowMs();
  }

  /** Returns the calls that have been added since an earlier state of the same histogram. */
  public Latencies since(Latencies earlier) {
    return plus(earlier, -1);
  }

  Latencies plus(Latencies other, int times) {
    Map<Double, Long> sums = new TreeMap<>();
    buckets.forEach(each -> sums.put(each.belowMs(), each.calls()));
    other.buckets.forEach(each -> sums.merge(each.belowMs(), times * each.calls(), Long::sum));
    return new Latencies(
        totalMs + times * other.totalMs,
        sums.entrySet().stream()
            .filter(sum -> sum.getValue() > 0)
            .map(sum -> new Bucket(sum.getKey(), sum.getValue()))
            .toList());
  }
}
