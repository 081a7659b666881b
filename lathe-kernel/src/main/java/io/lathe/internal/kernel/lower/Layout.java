package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Where each element of a tensor lies, in elements. An axis of size 1 always has the step 0, so two
 * layouts that address alike are equal. Whatever holds of a layout holds for all values of its open
 * sizes. {@link #shape} and {@link #stride} are for layouts that have none.
 */
public record Layout(Dims dims, List<Size> steps) {
  public Layout {
    List<Size> canonical = new ArrayList<>(steps);
    for (int axis = 0; axis < dims.rank(); axis++) {
      if (dims.dim(axis).is(1)) {
        canonical.set(axis, Size.ZERO);
      }
    }
    steps = List.copyOf(canonical);
  }

  public static Layout of(Shape shape, long... strides) {
    return new Layout(Dims.of(shape), Arrays.stream(strides).mapToObj(Size::of).toList());
  }

  public static Layout rowMajor(Shape shape) {
    return rowMajor(Dims.of(shape));
  }

  public static Layout rowMajor(Dims dims) {
    return dense(dims, IntStream.range(0, dims.rank()).toArray());
  }

  /** Returns the gapless layout whose axes run from outermost to innermost as in {@code order}. */
  public static Layout dense(Dims dims, int[] order) {
    Size[] steps = new Size[dims.rank()];
    Size step = Size.ONE;
    for (int i = order.length - 1; i >= 0; i--) {
      steps[order[i]] = step;
      step = step.times(dims.dim(order[i]));
    }
    return new Layout(dims, List.of(steps));
  }

  /** Returns the order of axes that moves one of them to the end. */
  public static int[] axisLast(int rank, int last) {
    return IntStream.concat(
            IntStream.range(0, rank).filter(axis -> axis != last), IntStream.of(last))
        .toArray();
  }

  public Shape shape() {
    return dims.fixed();
  }

  public Size step(int axis) {
    return steps.get(axis < 0 ? axis + dims.rank() : axis);
  }

  public long stride(int axis) {
    return step(axis).value();
  }

  public boolean isFixed() {
    return dims.isFixed() && steps.stream().allMatch(Size::isFixed);
  }

  public boolean isRowMajor() {
    return equals(rowMajor(dims));
  }

  /** Returns the axes from outermost to innermost in memory; those that do not move come first. */
  public int[] order() {
    return IntStream.range(0, dims.rank())
        .boxed()
        .sorted(
            Comparator.comparingLong(
                axis -> step(axis).is(0) ? Long.MIN_VALUE : -Math.abs(Dims.nominal(step(axis)))))
        .mapToInt(Integer::intValue)
        .toArray();
  }

  public Layout permute(int... order) {
    return new Layout(dims.permute(order), Arrays.stream(order).mapToObj(this::step).toList());
  }

  /** Repeats along new leading axes and axes of size 1, as NumPy does. */
  public Layout broadcast(Dims target) {
    List<Size> wide = new ArrayList<>(Collections.nCopies(target.rank() - dims.rank(), Size.ZERO));
    wide.addAll(steps);
    return new Layout(target, wide);
  }

  /** Returns the same elements, in row-major order, under other axes, if steps can say so. */
  public Optional<Layout> reshape(Dims target) {
    if (dims.isEmpty()) {
      return Optional.of(rowMajor(target));
    }
    List<Size> result = new ArrayList<>(Collections.nCopies(target.rank(), Size.ZERO));
    int axis = target.rank() - 1;
    for (Run run : runs(0, dims.rank()).reversed()) {
      for (Size covered = Size.ONE; !covered.equals(run.size()); axis--) {
        if (axis < 0) {
          return Optional.empty();
        }
        result.set(axis, run.step().times(covered));
        covered = covered.times(target.dim(axis));
      }
    }
    return Optional.of(new Layout(target, result));
  }

  /** Neighbouring axes that memory steps through as if they were one. */
  public record Run(Size size, Size step) {}

  /** Returns the axes in {@code [from, to)} merged into as few runs as possible. */
  public List<Run> runs(int from, int to) {
    List<Run> runs = new ArrayList<>();
    for (int axis = from; axis < to; axis++) {
      Size size = dims.dim(axis);
      if (size.is(1)) {
        continue;
      }
      if (!runs.isEmpty() && runs.getLast().step().equals(size.times(step(axis)))) {
        size = size.times(runs.removeLast().size());
      }
      runs.add(new Run(size, step(axis)));
    }
    return runs;
  }

  @Override
  public String toString() {
    return dims + ":" + steps;
  }
}
