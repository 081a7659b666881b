package io.lathe.traffic;

import static java.util.Objects.requireNonNull;

import io.lathe.internal.routing.CallRange;
import io.lathe.tensor.ShapeRange;
import io.lathe.tensor.SizeRange;
import io.lathe.tensor.Tensor;
import java.math.BigInteger;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.LongUnaryOperator;
import java.util.stream.IntStream;

/**
 * Recorded calls that have the same inputs, of one set of shapes or within ranges.
 *
 * @param tokens how many positions of their masks were not padding
 * @param positions how many their masks had; 0 if they had none that could be read
 * @param sample the values of one of them, or none
 */
record CallGroup(
    CallRange range, long calls, long tokens, long positions, Map<String, Tensor> sample) {
  /** Equal counts are ordered too, so that the same traffic gives the same file. */
  static final Comparator<CallGroup> COMMONEST_FIRST =
      Comparator.comparingLong(CallGroup::calls)
          .reversed()
          .thenComparing(group -> group.range.toString());

  static CallGroup union(List<CallGroup> groups) {
    return groups.stream().reduce(CallGroup::plus).orElseThrow();
  }

  /** Returns the range of each axis of each input, in one order for groups of one layout. */
  List<SizeRange> axes() {
    return range.inputs().values().stream().flatMap(input -> input.axes().stream()).toList();
  }

  long leastElements() {
    return range.inputs().values().stream().mapToLong(input -> input.min().size()).sum();
  }

  long mostElements() {
    return range.inputs().values().stream().mapToLong(input -> input.max().size()).sum();
  }

  /**
   * Returns what calls must share to form a range: their inputs, with the ranks and the axes that
   * are empty, as a decoder's cache is in its first step only.
   */
  Object layout() {
    return coarsened(Long::signum);
  }

  /** Returns a key that groups share if their least sizes give the same under a function. */
  Object coarsened(LongUnaryOperator size) {
    Map<String, List<Long>> key = new HashMap<>();
    range
        .inputs()
        .forEach(
            (name, input) ->
                key.put(name, input.axes().stream().map(a -> size.applyAsLong(a.min())).toList()));
    return key;
  }

  /**
   * Joins a group of the same layout. The smaller sample stays, as the lengths and indices among
   * its values are valid in a larger call too.
   */
  CallGroup plus(CallGroup other) {
    Map<String, ShapeRange> both = new TreeMap<>(range.inputs());
    both.replaceAll((name, own) -> union(own, requireNonNull(other.range.inputs().get(name))));
    boolean keepsOwn =
        other.sample.isEmpty() || (!sample.isEmpty() && size(sample) <= size(other.sample));
    return new CallGroup(
        new CallRange(both),
        calls + other.calls,
        tokens + other.tokens,
        positions + other.positions,
        keepsOwn ? sample : other.sample);
  }

  private static long size(Map<String, Tensor> call) {
    return call.values().stream().mapToLong(tensor -> tensor.shape().size()).sum();
  }

  private static ShapeRange union(ShapeRange one, ShapeRange other) {
    return new ShapeRange(
        IntStream.range(0, one.axes().size())
            .mapToObj(i -> union(one.axes().get(i), other.axes().get(i)))
            .toList());
  }

  /** Keeps the longest step that meets every size, as a model may take only such multiples. */
  private static SizeRange union(SizeRange one, SizeRange other) {
    BigInteger step = BigInteger.valueOf(one.min() - other.min()).gcd(step(one)).gcd(step(other));
    return new SizeRange(
        Math.min(one.min(), other.min()),
        Math.max(one.max(), other.max()),
        Math.max(step.longValue(), 1));
  }

  private static BigInteger step(SizeRange range) {
    return BigInteger.valueOf(range.isExact() ? 0 : range.step());
  }
}
