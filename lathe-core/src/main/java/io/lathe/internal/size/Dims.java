package io.lathe.internal.size;

import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;

/** The sizes of a tensor's axes, of which each is fixed or known only at run time. */
public record Dims(List<Size> sizes) {
  /** What a symbol counts as where only speed depends on it. */
  private static final long NOMINAL = 128;

  public Dims {
    sizes = List.copyOf(sizes);
  }

  public static Dims of(Size... sizes) {
    return new Dims(List.of(sizes));
  }

  public static Dims of(Shape shape) {
    return new Dims(Size.listOf(shape.toArray()));
  }

  /** Returns a size's value, or a plausible one if it is open. No result may depend on it. */
  public static long nominal(Size size) {
    return size.evaluate(_ -> NOMINAL);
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

  /** Returns the positions of all axes but the last, together. */
  public Size rows() {
    return Size.product(sizes.subList(0, rank() - 1));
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

  public Dims with(int axis, Size size) {
    List<Size> changed = new ArrayList<>(sizes);
    changed.set(axis, size);
    return new Dims(changed);
  }

  /** Returns the first {@code kept} axes, and then others. */
  public Dims then(int kept, Size... others) {
    List<Size> changed = new ArrayList<>(sizes.subList(0, kept));
    changed.addAll(List.of(others));
    return new Dims(changed);
  }

  public Dims permute(int... order) {
    return new Dims(Arrays.stream(order).mapToObj(this::dim).toList());
  }

  /** Returns the symbols of these sizes that occur in none of the others, axis by axis. */
  public List<Size> symbolsNotIn(Dims other) {
    return sizes.stream()
        .flatMap(size -> size.symbols().stream())
        .distinct()
        .filter(name -> other.sizes.stream().noneMatch(size -> size.symbols().contains(name)))
        .map(Size::symbol)
        .toList();
  }

  @Override
  public String toString() {
    return sizes.stream().map(Size::toString).collect(Collectors.joining(",", "[", "]"));
  }
}
