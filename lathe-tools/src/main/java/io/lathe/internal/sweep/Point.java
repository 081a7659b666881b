package io.lathe.internal.sweep;

import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One set of shapes in a sweep.
 *
 * @param name of its case, with the sizes of the swept axes other than the batch
 * @param batch null if the model has no open batch axis
 * @param weight its share of mixed traffic, relative to the other points
 * @param inputs makes them when they are needed, as those of all points may not fit in memory
 */
public record Point(
    String name,
    @Nullable Long batch,
    double weight,
    Map<String, Shape> shapes,
    Supplier<Map<String, Tensor>> inputs) {

  /** Returns this point with the traffic of another of the same shapes. */
  Point plus(Point other) {
    return new Point(name, batch, weight + other.weight, shapes, inputs);
  }
}
