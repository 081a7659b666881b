package io.lathe.internal.routing;

import io.lathe.tensor.Shape;
import io.lathe.tensor.ShapeRange;
import java.util.Collections;
import java.util.Comparator;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;

/** The calls that give just these inputs, each with a shape in its range. */
public record CallRange(Map<String, ShapeRange> inputs) {
  /** A call that lies in several ranges belongs to the first in this order. */
  public static final Comparator<CallRange> NARROWEST_FIRST =
      Comparator.comparingDouble(
          range ->
              range.inputs.values().stream()
                  .flatMap(input -> input.axes().stream())
                  .mapToDouble(axis -> Math.log((double) axis.count()))
                  .sum());

  public CallRange {
    inputs = Collections.unmodifiableMap(new TreeMap<>(inputs));
  }

  /** Returns the calls with exactly these shapes. */
  public static CallRange of(Map<String, Shape> shapes) {
    return new CallRange(map(shapes, ShapeRange::of));
  }

  /** Reads what {@link #texts} gives. */
  public static CallRange parse(Map<String, String> texts) {
    return new CallRange(map(texts, ShapeRange::parse));
  }

  public Map<String, String> texts() {
    return map(inputs, ShapeRange::toString);
  }

  /** Returns the shapes of the smallest call. */
  public Map<String, Shape> min() {
    return map(inputs, ShapeRange::min);
  }

  public boolean isExact() {
    return inputs.values().stream().allMatch(ShapeRange::isExact);
  }

  public <T> boolean contains(Map<String, T> call, Function<T, Shape> shapeOf) {
    for (Map.Entry<String, ShapeRange> input : inputs.entrySet()) {
      T given = call.get(input.getKey());
      if (given == null || !input.getValue().contains(shapeOf.apply(given))) {
        return false;
      }
    }
    return call.size() == inputs.size();
  }

  private static <T, R> Map<String, R> map(Map<String, T> values, Function<T, R> change) {
    Map<String, R> changed = new TreeMap<>();
    values.forEach((name, value) -> changed.put(name, change.apply(value)));
    return changed;
  }

  /** Returns the inputs as in {@code ids[1..32,8..512] mask[1..32,8..512]}. */
  @Override
  public String toString() {
    return inputs.entrySet().stream()
        .map(input -> input.getKey() + input.getValue())
        .collect(Collectors.joining(" "));
  }
}
