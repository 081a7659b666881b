package io.lathe.internal.fuse;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.List;
import java.util.stream.IntStream;

/** Positions in a tensor whose coordinates are symbols, so that one of them stands for all. */
final class Positions {
  private Positions() {}

  /** Returns any number that is not negative. No axis of an input has such a name. */
  static Size anyCount(int key) {
    return Size.symbol("@" + key).minus(1);
  }

  /** Returns any position, in a form which shows that no coordinate is negative. */
  static List<Size> fromStart(Dims dims) {
    return IntStream.range(0, dims.rank())
        .mapToObj(axis -> dims.dim(axis).is(1) ? Size.ZERO : anyCount(axis))
        .toList();
  }

  /** Returns any position, in a form which shows that no coordinate is past the last. */
  static List<Size> fromEnd(Dims dims) {
    List<Size> steps = fromStart(dims);
    return IntStream.range(0, dims.rank())
        .mapToObj(axis -> dims.dim(axis).minus(1).minus(steps.get(axis)))
        .toList();
  }

  /** Returns the row-major index of a position. */
  static Size flat(List<Size> position, Dims dims) {
    Size index = Size.ZERO;
    for (int axis = 0; axis < dims.rank(); axis++) {
      index = index.times(dims.dim(axis)).plus(position.get(axis));
    }
    return index;
  }
}
