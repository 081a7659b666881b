package io.lathe.internal.numerics.format;

import io.lathe.tensor.Shape;

/** A row-major array seen as {@code [outer, length, inner]}, for work along the middle axis. */
public record Lanes(int outer, int length, int inner) {
  /** Returns the lanes along an axis; a negative one counts from the last. */
  public static Lanes along(Shape shape, int axis) {
    int at = axis < 0 ? axis + shape.rank() : axis;
    return new Lanes(
        size(shape, 0, at), size(shape, at, at + 1), size(shape, at + 1, shape.rank()));
  }

  /** Returns the lanes along this axis and all later ones together. */
  public Lanes flattened() {
    return new Lanes(outer, length * inner, 1);
  }

  /** Returns these lanes, each cut into equal parts. */
  public Lanes grouped(int groups) {
    return new Lanes(outer * groups, length / groups, inner);
  }

  private static int size(Shape shape, int from, int to) {
    long size = 1;
    for (int axis = from; axis < to; axis++) {
      size *= shape.dim(axis);
    }
    return Math.toIntExact(size);
  }
}
