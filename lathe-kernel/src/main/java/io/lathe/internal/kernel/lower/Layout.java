package io.lathe.internal.kernel.lower;

import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Where each element of a shape lies, in elements. An axis of size 1 always has stride 0, so two
 * layouts that address alike are equal.
 */
public record Layout(Shape shape, List<Long> strides) {
  public Layout {
    List<Long> canonical = new ArrayList<>(strides);
    for (int axis = 0; axis < shape.rank(); axis++) {
      if (shape.dim(axis) == 1) {
        canonical.set(axis, 0L);
      }
    }
    strides = List.copyOf(canonical);
  }

  public static Layout of(Shape shape, long... strides) {
    return new Layout(shape, Arrays.stream(strides).boxed().toList());
  }

  public static Layout rowMajor(Shape shape) {
    return dense(shape, IntStream.range(0, shape.rank()).toArray());
  }

  /** Returns the gapless layout whose axes run from outermost to innermost as in {@code order}. */
  public static Layout dense(Shape shape, int[] order) {
    long[] strides = new long[shape.rank()];
    long stride = 1;
    for (int i = order.length - 1; i >= 0; i--) {
      strides[order[i]] = stride;
      stride *= shape.dim(order[i]);
    }
    return of(shape, strides);
  }

  /** Returns the order of axes that moves one of them to the end. */
  public static int[] axisLast(int rank, int last) {
    return IntStream.concat(
            IntStream.range(0, rank).filter(axis -> axis != last), IntStream.of(last))
        .toArray();
  }

  public long stride(int axis) {
    return strides.get(axis < 0 ? axis + shape.rank() : axis);
  }

  public boolean isRowMajor() {
    return equals(rowMajor(shape));
  }

  /** Returns the axes from outermost to innermost in memory; those that do not move come first. */
  public int[] order() {
    return IntStream.range(0, shape.rank())
        .boxed()
        .sorted(
            Comparator.comparingLong(a -> stride(a) == 0 ? Long.MIN_VALUE : -Math.abs(stride(a))))
        .mapToInt(Integer::intValue)
        .toArray();
  }

  public Layout permute(int... order) {
    return of(
        Shape.of(Arrays.stream(order).mapToLong(shape::dim).toArray()),
        Arrays.stream(order).mapToLong(this::stride).toArray());
  }

  /** Repeats along new leading axes and axes of size 1, as NumPy does. */
  public Layout broadcast(Shape target) {
    long[] wide = new long[target.rank()];
    for (int back = 1; back <= shape.rank(); back++) {
      wide[wide.length - back] = stride(-back);
    }
    return of(target, wide);
  }

  /** Returns the same elements, in row-major order, under another shape, if strides can say so. */
  public Optional<Layout> reshape(Shape target) {
    if (shape.size() == 0) {
      return Optional.of(rowMajor(target));
    }
    long[] result = new long[target.rank()];
    int axis = target.rank() - 1;
    for (Run run : runs(0, shape.rank()).reversed()) {
      long covered = 1;
      while (covered < run.size()) {
        result[axis] = run.stride() * covered;
        covered *= target.dim(axis--);
      }
      if (covered != run.size()) {
        return Optional.empty();
      }
    }
    return Optional.of(of(target, result));
  }

  /** Neighbouring axes that memory steps through as if they were one. */
  public record Run(long size, long stride) {}

  /** Returns the axes in {@code [from, to)} merged into as few runs as possible. */
  public List<Run> runs(int from, int to) {
    List<Run> runs = new ArrayList<>();
    for (int axis = from; axis < to; axis++) {
      long size = shape.dim(axis);
      if (size == 1) {
        continue;
      }
      if (!runs.isEmpty() && runs.getLast().stride() == size * stride(axis)) {
        size *= runs.removeLast().size();
      }
      runs.add(new Run(size, stride(axis)));
    }
    return runs;
  }

  @Override
  public String toString() {
    return shape + ":" + strides;
  }
}
