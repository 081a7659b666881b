package io.lathe.internal.kernel.template;

import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Custom;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Formula;
import io.lathe.internal.kernel.lower.Layout;
import io.lathe.internal.kernel.lower.Match;
import io.lathe.internal.kernel.lower.View;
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
    Shape shape = match.operand(pointer.operand()).shape();
    List<Integer> order = pointer.order();
    return (order.isEmpty() || order.size() == shape.rank())
        && Long.bitCount(alignment) == 1
        && alignment * match.storage().bytes() <= View.VECTOR_BYTES
        && shape.dim(order.isEmpty() ? -1 : order.getLast()) % alignment == 0;
  }

  static boolean canPack(Header.Packed pointer, Match match) {
    return match
        .operand(pointer.operand())
        .value()
        .asView()
        .filter(view -> view.isConstant() && view.shape().rank() == pointer.indices().size())
        .isPresent();
  }

  void add(Header.Pointer pointer) {
    String name = pointer.name();
    switch (pointer) {
      case Header.Operand operand -> kernel.pointer(name, offer(operand));
      case Header.Packed packed -> kernel.pointer(name, pack(packed));
      case Header.Boxes boxes -> kernel.tensor(name, boxes.pointer(), axes(boxes));
      case Header.Scratch scratch ->
          kernel.pointer(
              name, View.temporary(ElementType.F32, Shape.of(point.whole(scratch.count()))));
      case Header.Counters counters -> {
        Shape shape = Shape.of(point.whole(counters.count()));
        kernel.pointer(
            name,
            shape.size() == 0
                ? View.temporary(ElementType.I32, shape)
                : new View(new Buffer.Counters(), 0, Layout.rowMajor(shape)));
      }
    }
  }

  private List<Kernel.Axis> axes(Header.Boxes boxes) {
    long[] numbers = boxes.axes().stream().mapToLong(point::whole).toArray();
    return IntStream.range(0, numbers.length / 3)
        .mapToObj(i -> new Kernel.Axis(numbers[3 * i], numbers[3 * i + 1], numbers[3 * i + 2]))
        .toList();
  }

  private View offer(Header.Operand pointer) {
    Match.Operand operand = match.operand(pointer.operand());
    int[] order =
        pointer.order().isEmpty()
            ? IntStream.range(0, operand.shape().rank()).toArray()
            : pointer.order().stream().mapToInt(Integer::intValue).toArray();
    Formula value = operand.value().mapViews(view -> view.permute(order));
    Shape shape = Layout.rowMajor(operand.shape()).permute(order).shape();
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
    view.rowPitch().ifPresent(pitch -> kernel.constant(prefix + "PITCH", pitch));
    for (int axis = 0; axis < shape.rank(); axis++) {
      kernel.constant(prefix + "STRIDE_" + axis, view.layout().stride(axis));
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
    boolean whole = view.layout().stride(-1) == 1 || view.shape().dim(-1) == 1;
    return view.rowAlignment() >= point.whole(pointer.alignment())
        && switch (pointer.arrangement()) {
          case DENSE -> view.layout().isRowMajor() && view.byteOffset() % View.VECTOR_BYTES == 0;
          case ROWS -> view.rowPitch().isPresent();
          case STRIDED -> whole;
          case ANY -> true;
        };
  }

  private View pack(Header.Packed pointer) {
    View constant = match.operand(pointer.operand()).value().asView().orElseThrow();
    Buffer.Weight weight = (Buffer.Weight) constant.buffer();
    IntFunction<long[]> indices = point.indices(pointer.indices());
    float[] packed = new float[(int) point.whole(pointer.count())];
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
