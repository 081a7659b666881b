package io.lathe.tensor;

import io.lathe.error.BadInputException;
import java.util.Arrays;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The sizes of a tensor's axes. Immutable. */
public final class Shape {
  /** Keeps the size in bits of the widest type within a {@code long}. */
  private static final long MAX_ELEMENTS = 1L << 55;

  private final long[] dims;
  private final long size;

  private Shape(long[] dims) {
    long product = 1;
    boolean empty = false;
    for (long dim : dims) {
      if (dim < 0) {
        throw new BadInputException("shape " + Arrays.toString(dims) + " has a negative size");
      }
      if (dim > MAX_ELEMENTS / product) {
        throw new BadInputException("shape " + Arrays.toString(dims) + " has too many elements");
      }
      empty |= dim == 0;
      product *= Math.max(dim, 1);
    }
    this.dims = dims;
    this.size = empty ? 0 : product;
  }

  /** Returns the shape with these sizes; with none, that of a scalar. */
  public static Shape of(long... dims) {
    return new Shape(dims.clone());
  }

  public int rank() {
    return dims.length;
  }

  /** Returns the size of an axis; a negative axis counts from the last. */
  public long dim(int axis) {
    return dims[axis < 0 ? axis + dims.length : axis];
  }

  /** Returns the number of elements. */
  public long size() {
    return size;
  }

  public long[] toArray() {
    return dims.clone();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Shape shape && Arrays.equals(dims, shape.dims);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(dims);
  }

  /** Returns the sizes as in {@code [1,3,224,224]}. */
  @Override
  public String toString() {
    return Arrays.stream(dims).mapToObj(Long::toString).collect(Collectors.joining(",", "[", "]"));
  }
}
