package io.lathe.monitor;

import io.lathe.internal.monitor.TunedFor;
import io.lathe.internal.routing.CallRange;
import io.lathe.tensor.Shape;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The calls of one set of shapes, or of a case with ranges. */
final class Series {
  final int hash;
  final String text;
  final TunedFor.@Nullable TunedCase planned;
  final LongAdder calls = new LongAdder();
  final Histogram times = new Histogram();
  final CallRange range;
  final boolean exact;

  Series(CallRange range, String text, TunedFor.@Nullable TunedCase planned) {
    this.hash = hash(range.min(), shape -> shape);
    this.text = text;
    this.planned = planned;
    this.range = range;
    this.exact = range.isExact();
  }

  /** Returns the same for the same shapes in any order. */
  static <T> int hash(Map<String, T> inputs, Function<T, Shape> shapeOf) {
    int hash = 0;
    for (T input : inputs.values()) {
      hash += shapeOf.apply(input).hashCode();
    }
    return hash;
  }

  @Nullable String caseName() {
    return planned == null ? null : planned.name();
  }

  Snapshot.Traffic read() {
    return new Snapshot.Traffic(
        text,
        caseName(),
        planned == null ? null : planned.share(),
        planned == null ? null : planned.medianMs(),
        calls.sum(),
        times.read());
  }
}
