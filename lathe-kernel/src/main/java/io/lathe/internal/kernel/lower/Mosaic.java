package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A buffer that element-wise steps fill, each a box of it. It says which step's value lies at a
 * position, and at which of that step's coordinates.
 *
 * @param steps the strides of the buffer's axes, the smallest first. Each divides the next.
 * @param boxes in the order of their writing, so that a later one covers an earlier one
 */
record Mosaic(List<Size> steps, List<Size> sizes, List<Box> boxes) {
  /** What one step writes, and from which coordinates of the buffer on. */
  record Box(Elementwise writer, List<Size> origin, List<Size> extent) {}

  /** A part of a position: a factor times a value from 0 to {@code most}. */
  record Summand(Expr value, Size factor, Size most) {}

  /** Returns nothing unless the steps' outputs are boxes of one arrangement of the buffer. */
  static Optional<Mosaic> of(List<Elementwise> writers) {
    List<Size> steps =
        Stream.concat(
                Stream.of(Size.ONE),
                writers.stream().flatMap(writer -> writer.output().layout().steps().stream()))
            .filter(step -> !step.is(0))
            .distinct()
            .sorted(Comparator.comparingLong(Dims::nominal))
            .toList();
    List<Size> sizes = new ArrayList<>();
    for (int axis = 0; axis < steps.size(); axis++) {
      Size outer =
          axis + 1 < steps.size()
              ? steps.get(axis + 1)
              : writers.getFirst().output().buffer().size();
      outer.exactQuotient(steps.get(axis)).ifPresent(sizes::add);
    }
    if (!steps.getFirst().is(1) || sizes.size() < steps.size()) {
      return Optional.empty();
    }
    List<Box> boxes =
        writers.stream().flatMap(writer -> box(writer, steps, sizes).stream()).toList();
    return Optional.of(new Mosaic(steps, sizes, boxes)).filter(_ -> boxes.size() == writers.size());
  }

  private static Optional<Box> box(Elementwise writer, List<Size> steps, List<Size> sizes) {
    View output = writer.output();
    List<Size> origin = new ArrayList<>();
    List<Size> extent = new ArrayList<>();
    Size rest = output.start();
    for (int axis = 0; axis < steps.size(); axis++) {
      Size size = sizes.get(axis);
      Size beyond = carry(rest, size, axis + 1 == steps.size());
      int own = output.layout().steps().indexOf(steps.get(axis));
      origin.add(rest.minus(beyond.times(size)));
      extent.add(own < 0 ? Size.ONE : output.dims().dim(own));
      if (!origin.getLast().isAtLeast(Size.ZERO)
          || !size.isAtLeast(origin.getLast().plus(extent.getLast()))) {
        return Optional.empty();
      }
      rest = beyond;
    }
    return Optional.of(new Box(writer, origin, extent));
  }

  /** Returns how many whole axes of a size lie before a position. */
  private static Size carry(Size position, Size size, boolean outermost) {
    return outermost || size.minus(1).isAtLeast(position) ? Size.ZERO : position.floorDiv(size);
  }

  /**
   * Returns the buffer's coordinates for a position. Along each axis, the summands that are whole
   * multiples of it move on outwards, and the others are divided only if they can exceed it.
   */
  List<Expr> coordinates(Size start, List<Summand> summands) {
    List<Expr> at = new ArrayList<>();
    Size constant = start;
    List<Summand> rest = summands;
    for (int axis = 0; axis < sizes.size(); axis++) {
      Size size = sizes.get(axis);
      boolean outermost = axis + 1 == sizes.size();
      Size beyond = carry(constant, size, outermost);
      Size most = constant.minus(beyond.times(size));
      Expr low = Expr.of(most);
      List<Summand> high = new ArrayList<>();
      for (Summand each : rest) {
        Optional<Size> whole = each.factor.exactQuotient(size).filter(_ -> !outermost);
        if (whole.isPresent()) {
          high.add(new Summand(each.value, whole.get(), each.most));
        } else {
          low = low.plus(each.value.times(each.factor));
          most = most.plus(each.most.times(each.factor));
        }
      }
      if (outermost || size.minus(1).isAtLeast(most)) {
        at.add(low);
      } else {
        at.add(low.remainder(size));
        high.add(new Summand(low.quotient(size), Size.ONE, most.floorDiv(size)));
      }
      constant = beyond;
      rest = high;
    }
    return at;
  }

  /** Returns the coordinates of a box's own step, given the buffer's. */
  List<Expr> within(Box box, List<Expr> at) {
    return box.writer.output().layout().steps().stream()
        .map(steps::indexOf)
        .map(axis -> axis < 0 ? Expr.of(0) : at.get(axis).minus(Expr.of(box.origin.get(axis))))
        .toList();
  }

  /** Returns whether the buffer's coordinates lie in a box. */
  Expr contains(Box box, List<Expr> at, Terms formula) {
    Expr inside = Expr.TRUE;
    for (int axis = 0; axis < at.size(); axis++) {
      Size from = box.origin.get(axis);
      Size to = from.plus(box.extent.get(axis));
      Expr own = at.get(axis);
      if (own.minus(Expr.of(from)) instanceof Expr.Linear linear
          && formula.staysInside(linear, to.minus(from))) {
        continue;
      }
      inside = from.is(0) ? inside : inside.and(own.test("greaterorequal", Expr.of(from)));
      inside = to.equals(sizes.get(axis)) ? inside : inside.and(own.isBelow(Expr.of(to)));
    }
    return inside;
  }
}
