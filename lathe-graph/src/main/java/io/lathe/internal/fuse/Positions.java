package io.lathe.internal.fuse;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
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

  /** Returns the position in an operand that is broadcast to the given one. */
  static List<Size> broadcastFrom(List<Size> position, Dims operand) {
    int skipped = position.size() - operand.rank();
    return IntStream.range(0, operand.rank())
        .mapToObj(axis -> operand.dim(axis).is(1) ? Size.ZERO : position.get(skipped + axis))
        .toList();
  }

  /** Returns the position that has the same row-major index in other sizes. */
  static List<Size> reshaped(List<Size> position, Dims from, Dims to) {
    List<Size> result = new ArrayList<>();
    List<Integer> moving =
        IntStream.range(0, from.rank()).filter(axis -> !from.dim(axis).is(1)).boxed().toList();
    boolean sameAxes =
        moving.stream()
            .map(from::dim)
            .toList()
            .equals(to.sizes().stream().filter(size -> !size.is(1)).toList());
    Size rest = flat(position, from);
    int next = 0;
    for (int axis = 0; axis < to.rank(); axis++) {
      if (to.dim(axis).is(1)) {
        result.add(Size.ZERO);
      } else if (sameAxes) {
        result.add(position.get(moving.get(next++)));
      } else {
        Size stride = Size.product(to.sizes().subList(axis + 1, to.rank()));
        result.add(rest.floorDiv(stride));
        rest = rest.minus(result.getLast().times(stride));
      }
    }
    return result;
  }
}
