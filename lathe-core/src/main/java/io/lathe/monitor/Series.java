package io.lathe.monitor;

import io.lathe.internal.monitor.TunedFor;
import io.lathe.tensor.Shape;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The calls of one set of shapes. */
final class Series {
  final int hash;
  final String text;
  final TunedFor.@Nullable Case planned;
  final LongAdder calls = new LongAdder();
  final Histogram times = new Histogram();
  private final String[] names;
  private final Shape[] shapes;

  Series(Map<String, Shape> inputs, String text, TunedFor.@Nullable Case planned) {
    this.hash = hash(inputs, shape -> shape);
    this.text = text;
    this.planned = planned;
    this.names = inputs.keySet().toArray(String[]::new);
    this.shapes = inputs.values().toArray(Shape[]::new);
  }

  static String text(Map<String, Shape> inputs) {
    return new TreeMap<>(inputs)
        .entrySet().stream()
            .map(input -> input.getKey() + input.getValue())
            .collect(Collectors.joining(" "));
  }

  /** Returns the same for the same shapes in any order. */
  static <T> int hash(Map<String, T> inputs, Function<T, Shape> shapeOf) {
    int hash = 0;
    for (T input : inputs.values()) {
      hash += shapeOf.apply(input).hashCode();
    }
    return hash;
  }

  <T> boolean matches(Map<String, T> inputs, Function<T, Shape> shapeOf) {
    for (int i = 0; i < names.length; i++) {
      T input = inputs.get(names[i]);
      if (input == null || !shapes[i].equals(shapeOf.apply(input))) {
        return false;
      }
    }
    return inputs.size() == names.length;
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
