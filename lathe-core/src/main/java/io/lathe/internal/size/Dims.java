package io.lathe.internal.size;

import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** The sizes of a tensor's axes, of which each is fixed or known only at run time. */
public record Dims(List<Size> sizes) {
  public Dims {
    sizes = List.copyOf(sizes);
  }

  public static Dims of(Size... sizes) {
    return new Dims(List.of(sizes));
  }

  public static Dims of(Shape shape) {
    return new Dims(Size.listOf(shape.toArray()));
  }

  public int rank() {
    return sizes.size();
  }

  /** Returns the size of an axis; a negative axis counts from the last. */
  public Size dim(int axis) {
    return sizes.get(axis < 0 ? axis + rank() : axis);
  }

  /** Returns the number of elements. */
  public Size size() {
    return Size.product(sizes);
  }

  /** No call has an open size of 0, so only a fixed one makes a tensor empty. */
  public boolean isEmpty() {
    return sizes.contains(Size.ZERO);
  }

  public boolean isFixed() {
    return sizes.stream().allMatch(Size::isFixed);
  }

  /** Returns the shape, which must be fixed. */
  public Shape fixed() {
    return Shape.of(sizes.stream().mapToLong(Size::value).toArray());
  }

  /** Returns the first {@code kept} axes, and then others. */
  public Dims then(int kept, Size... others) {
    List<Size> changed = new ArrayList<>(sizes.subList(0, kept));
    changed.addAll(List.of(others));
    return new Dims(changed);
  }

  @Override
  public String toString() {
    return sizes.stream().map(Size::toString).collect(Collectors.joining(",", "[", "]"));
  }
}
