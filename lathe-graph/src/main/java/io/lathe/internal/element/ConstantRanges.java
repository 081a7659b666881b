package io.lathe.internal.element;

import io.lathe.internal.seed.Fill;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.DoubleSummaryStatistics;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.LongStream;

/** Says what a constant holds at coordinates that may be symbolic. */
public final class ConstantRanges {
  /** The elements of a tensor whose last coordinate is to the one before as a sign says. */
  private record Part(Tensor tensor, OptionalInt sign) {}

  private final Map<Part, ValueRange> ranges = new HashMap<>();

  public ValueRange at(Tensor tensor, TensorElement element) {
    Shape shape = tensor.shape();
    boolean whole = Fill.isInteger(tensor.dataType());
    if (shape.size() == 0 || !(whole || tensor.dataType().isFloat())) {
      return ValueRange.ANY;
    }
    if (element.coordinates().stream().allMatch(Size::isFixed)) {
      long flat = 0;
      for (int axis = 0; axis < shape.rank(); axis++) {
        flat = flat * shape.dim(axis) + element.at(axis).value();
      }
      if (flat < 0 || flat >= shape.size()) {
        return ValueRange.ANY;
      }
      return element(tensor, flat);
    }
    return (whole ? counted(tensor, element) : Optional.<Size>empty())
        .map(ValueRange::of)
        .orElseGet(
            () -> ranges.computeIfAbsent(new Part(tensor, side(element)), ConstantRanges::range));
  }

  public static ValueRange element(Tensor tensor, long index) {
    return tensor.dataType().isFloat()
        ? ValueRange.of(tensor.getDouble(index))
        : ValueRange.of(Size.of(tensor.getLong(index)));
  }

  /** Returns the sign of the column less the row, which a triangular mask goes by. */
  private static OptionalInt side(TensorElement element) {
    if (element.coordinates().size() < 2) {
      return OptionalInt.empty();
    }
    ValueRange row = ValueRange.of(element.at(-2));
    ValueRange column = ValueRange.of(element.at(-1));
    return row.isEqual(column).is(1)
        ? OptionalInt.of(0)
        : row.isLess(column).is(1)
            ? OptionalInt.of(1)
            : column.isLess(row).is(1) ? OptionalInt.of(-1) : OptionalInt.empty();
  }

  private static ValueRange range(Part part) {
    Tensor tensor = part.tensor;
    Shape shape = tensor.shape();
    LongStream places = LongStream.range(0, shape.size());
    if (part.sign.isPresent()) {
      long columns = shape.dim(-1);
      long rows = shape.dim(-2);
      places =
          places.filter(i -> Long.signum(i % columns - i / columns % rows) == part.sign.getAsInt());
    }
    DoubleSummaryStatistics all = places.mapToDouble(tensor::getDouble).summaryStatistics();
    return all.getCount() == 0 ? ValueRange.ANY : ValueRange.between(all.getMin(), all.getMax());
  }

  /** Returns the element of a tensor that counts evenly along each axis, as positions do. */
  private static Optional<Size> counted(Tensor tensor, TensorElement element) {
    Shape shape = tensor.shape();
    long first = tensor.getLong(0);
    Size value = Size.of(first);
    long stride = 1;
    for (int axis = shape.rank() - 1; axis >= 0; axis--) {
      long step = shape.dim(axis) == 1 ? 0 : tensor.getLong(stride) - first;
      for (long i = stride; i < stride * shape.dim(axis); i++) {
        if (tensor.getLong(i) - tensor.getLong(i - stride) != step) {
          return Optional.empty();
        }
      }
      value = value.plus(element.at(axis).times(step));
      stride *= shape.dim(axis);
    }
    return Optional.of(value);
  }
}
