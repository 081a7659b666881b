package io.lathe.internal.kernel.template;

import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Custom;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Formula;
import io.lathe.internal.kernel.lower.Layout;
import io.lathe.internal.kernel.lower.Match;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.size.Dims;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * Gives a template the pointers that its header asks for, copying operands where they must move.
 */
record Pointers(Match match, Space.Point point, LaunchList recipe, KernelBuilder kernel) {
  /** Whether a copy of the operand, at the least, could lie as the pointer demands. */
  static boolean canOffer(Header.Operand pointer, long alignment, Match match) {
    Dims shape = match.operand(pointer.operand()).dims();
    List<Integer> order = pointer.order();
    return (order.isEmpty() || order.size() == shape.rank())
        && Long.bitCount(alignment) == 1
        && alignment * match.storage().bytes() <= View.VECTOR_BYTES
        && shape.dim(order.isEmpty() ? -1 : order.getLast()).knownFactor() % alignment == 0;
  }

  static boolean canPack(Header.Packed pointer, Match match) {
    return match
        .operand(pointer.operand())
        .value()
        .asView()
        .filter(
            view ->
                view.isConstant()
                    && view.isFixed()
                    && view.dims().rank() == pointer.indices().size())
        .isPresent();
  }

  void add(Header.Pointer pointer) {
    String name = pointer.name();
    switch (pointer) {
      case Header.Operand operand -> kernel.pointer(name, offer(operand));
      case Header.Packed packed -> kernel.pointer(name, pack(packed));
      case Header.Boxes boxes ->
          kernel.tensor(name, boxes.pointer(), boxes.axes().stream().map(point::size).toList());
      case Header.Scratch scratch ->
          kernel.pointer(
              name, View.temporary(ElementType.F32, Dims.of(point.size(scratch.count()))));
      case Header.Counters counters -> {
        Dims shape = Dims.of(point.size(counters.count()));
        kernel.pointer(
            name,
            shape.isEmpty()
                ? View.temporary(ElementType.I32, shape)
                : new View(new Buffer.Counters(), 0, Layout.rowMajor(shape)));
      }
    }
  }

  private View offer(Header.Operand pointer) {
    Match.Operand operand = match.operand(pointer.operand());
    int[] order =
        pointer.order().isEmpty()
            ? IntStream.range(0, operand.dims().rank()).toArray()
            : pointer.order().stream().mapToInt(Integer::intValue).toArray();
    Formula value = operand.value().mapViews(view -> view.permute(order));
    Dims shape = operand.dims().permute(order);
    boolean integers = match.pattern().equals(Custom.PATTERN) && !value.type().isFloat();
    ElementType type = integers ? value.type() : match.storage();
    Predicate<View> fits = view -> fits(view, pointer);
    Optional<View> streamed =
        value
            .mainLoad()
            .filter(view -> pointer.raw() && view.type() == match.storage())
            .filter(fits);
    View view = streamed.orElseGet(() -> recipe.stage(value, shape, type, fits));

    String prefix = pointer.name().toUpperCase(Locale.ROOT) + "_";
    view.rowPitch().ifPresent(pitch -> kernel.size(prefix + "PITCH", pitch));
    for (int axis = 0; axis < shape.rank(); axis++) {
      kernel.size(prefix + "STRIDE_" + axis, view.layout().step(axis));
    }
    if (pointer.raw()) {
      boolean applies = streamed.isPresent() && value.asView().isEmpty();
      kernel
          .constant(prefix + "HAS_PROLOGUE", applies ? 1 : 0)
          .transform(
              "prologue",
              applies
                  ? value.replace(new Formula.Load(view), new Formula.Result())
                  : Formula.RESULT,
              false);
    }
    return view;
  }

  private boolean fits(View view, Header.Operand pointer) {
    boolean whole = view.layout().step(-1).is(1) || view.dims().dim(-1).is(1);
    return view.rowAlignment() >= point.constant(pointer.alignment())
        && switch (pointer.arrangement()) {
          case DENSE -> view.layout().isRowMajor() && view.startsAligned();
          case ROWS -> view.rowPitch().isPresent();
          case STRIDED -> whole;
          case ANY -> true;
        };
  }

  private View pack(Header.Packed pointer) {
    View constant = match.operand(pointer.operand()).value().asView().orElseThrow();
    Buffer.Weight weight = (Buffer.Weight) constant.buffer();
    IntFunction<long[]> indices = point.indices(pointer.indices());
    float[] packed = new float[(int) point.constant(pointer.count())];
    for (int i = 0; i < packed.length; i++) {
      long[] index = indices.apply(i);
      long at = constant.offset();
      boolean inside = true;
      for (int axis = 0; axis < index.length; axis++) {
        inside &= index[axis] >= 0 && index[axis] < constant.shape().dim(axis);
        at += index[axis] * constant.layout().stride(axis);
      }
      packed[i] = inside ? weight.scale() * (float) weight.source().getDouble(at) : 0;
    }
    return View.constant(Tensor.of(Shape.of(packed.length), packed), match.storage());
  }
}
