package io.lathe.tensor;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * An element type and what is known of a shape.
 *
 * @param dims the axes, or empty when not even the rank is known
 */
public record TensorType(DataType dataType, Optional<List<Dim>> dims) {
  public TensorType {
    dims = dims.map(List::copyOf);
  }

  public static TensorType of(DataType dataType, List<Dim> dims) {
    return new TensorType(dataType, Optional.of(dims));
  }

  public static TensorType of(DataType dataType, Shape shape) {
    return of(dataType, Arrays.stream(shape.toArray()).<Dim>mapToObj(Dim.Fixed::new).toList());
  }

  /** Returns the shape if every axis is fixed. */
  public Optional<Shape> shape() {
    return dims.filter(all -> all.stream().allMatch(Dim.Fixed.class::isInstance))
        .map(all -> Shape.of(all.stream().mapToLong(dim -> ((Dim.Fixed) dim).size()).toArray()));
  }

  /** Returns the type as in {@code float32[batch,3,224,224]}. */
  @Override
  public String toString() {
    return dataType
        + dims.map(
                all -> all.stream().map(Dim::toString).collect(Collectors.joining(",", "[", "]")))
            .orElse("[...]");
  }
}
