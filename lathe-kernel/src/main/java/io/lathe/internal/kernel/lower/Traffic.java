package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;

/**
 * Guesses how long a kernel takes to evaluate a formula, in the bytes that memory moves meanwhile.
 * It follows the addresses of some neighbouring elements, and counts the sectors that they touch.
 */
final class Traffic {
  /** What an H100 moves in the time by which one more kernel lengthens a call. */
  static final double LAUNCH = 4e6;

  private static final int SAMPLE = 256;
  private static final int SECTOR = 32;

  /** The time of one term for one element, and that of a read which is not part of a vector. */
  private static final double TERM = 0.03;

  private static final double LONE_READ = 0.6;

  /** A cache holds a buffer that is much smaller than the formula, and is this much faster. */
  private static final int CACHED = 4;

  private record Sector(Buffer buffer, long number) {}

  private final Formula formula;
  private final long[] sizes;
  private final long[] at;
  private final long[] values;
  private final Set<Sector> sectors = new HashSet<>();
  private final Map<Integer, Long> previous = new HashMap<>();
  private final Map<Size, Long> nominal = new HashMap<>();
  private int loneReads;

  private Traffic(Formula formula, Dims shape) {
    this.formula = formula;
    this.sizes = shape.sizes().stream().mapToLong(Dims::nominal).toArray();
    this.at = new long[sizes.length];
    this.values = new long[formula.terms().size()];
  }

  /** Returns the cost of a formula whose elements are visited with its axes in this order. */
  static double of(Formula formula, Dims shape, int[] order) {
    return new Traffic(formula, shape).walk(order);
  }

  /** A kernel that transposes reads as well as one that does not. */
  static double of(Elementwise step) {
    View output = step.output();
    double cost = of(step.value(), output.dims(), output.layout().order());
    double turned =
        step.value()
            .mainLoad()
            .map(view -> 1.2 * of(step.value(), output.dims(), view.layout().order()))
            .orElse(cost);
    return LAUNCH
        + Math.min(cost, turned)
        + (double) Dims.nominal(output.dims().size()) * output.type().bytes();
  }

  private double walk(int[] order) {
    long count = LongStream.of(sizes).reduce(1, (a, b) -> a * b);
    long sample = Math.min(SAMPLE, count);
    long first = (count - sample) / 2 / SAMPLE * SAMPLE;
    for (long element = first; element < first + sample; element++) {
      long rest = element;
      for (int i = order.length - 1; i >= 0; i--) {
        at[order[i]] = rest % sizes[order[i]];
        rest /= sizes[order[i]];
      }
      for (int t = 0; t < values.length; t++) {
        values[t] = evaluate(t, element);
      }
    }
    double bytes =
        sectors.stream()
            .mapToDouble(
                sector ->
                    CACHED * size(sector.buffer.size()) <= count
                        ? (double) SECTOR / CACHED
                        : SECTOR)
            .sum();
    return (double) count
        * ((bytes + LONE_READ * loneReads) / (double) Math.max(sample, 1) + TERM * values.length);
  }

  /** Returns the value of a term that coordinates decide. What memory holds counts as 0. */
  private long evaluate(int t, long element) {
    return switch (formula.terms().get(t)) {
      case Formula.Result _, Formula.Real _ -> 0;
      case Formula.Whole whole -> whole.value();
      case Formula.Index(View view) -> position(view);
      case Formula.Check check -> values[check.index()];
      case Formula.Load(View view) -> touch(t, view, 0, element);
      case Formula.Lookup lookup ->
          touch(t, lookup.table(), 0, element) + touch(~t, lookup.indices(), 0, element);
      case Formula.Fetch fetch ->
          values[fetch.when()] == 0
              ? 0
              : touch(t, fetch.table(), values[fetch.distance()], element);
      case Formula.Apply apply -> {
        long a = values[apply.operands().getFirst()];
        long b = values[apply.operands().getLast()];
        double result =
            apply.function().equals("where")
                ? (double) (a != 0 ? values[apply.operands().get(1)] : b)
                : ConstantFolding.compute(apply.function(), (double) a, (double) b);
        yield Double.isFinite(result) ? (long) result : 0;
      }
    };
  }

  /** Notes a read. It needs an access of its own unless it continues the term's last one. */
  private long touch(int term, View view, long distance, long element) {
    long position = position(view) + distance;
    sectors.add(new Sector(view.buffer(), position * view.type().bytes() / SECTOR));
    Long last = previous.put(term, position);
    if (last != null && element % 8 != 0 && position != last && position != last + 1) {
      loneReads++;
    }
    return 0;
  }

  private long position(View view) {
    long position = size(view.start());
    for (int axis = 0; axis < at.length; axis++) {
      position += at[axis] * size(view.layout().step(axis));
    }
    return position;
  }

  private long size(Size size) {
    return size.isFixed() ? size.value() : nominal.computeIfAbsent(size, Dims::nominal);
  }
}
