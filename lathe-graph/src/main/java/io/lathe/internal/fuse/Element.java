package io.lathe.internal.fuse;

import io.lathe.internal.rewrite.Floats;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Optional;

/** One element of a tensor, which may depend on its position and on open sizes. */
sealed interface Element {
  /** An integer, or a truth value as 1 or 0. */
  record Whole(Size value) implements Element {}

  record Real(double value) implements Element {}

  static Element of(boolean truth) {
    return new Whole(truth ? Size.ONE : Size.ZERO);
  }

  static Element of(Tensor tensor, long index) {
    return tensor.dataType().isFloat()
        ? new Real(tensor.getDouble(index))
        : new Whole(Size.of(tensor.getLong(index)));
  }

  /** Returns the number that this is everywhere, if a double holds it. */
  default Optional<Double> number() {
    return switch (this) {
      case Real(double value) -> Optional.of(value);
      case Whole(Size value) ->
          value.isFixed() && value.value() == (int) value.value()
              ? Optional.of((double) value.value())
              : Optional.empty();
    };
  }

  /** Converts as Cast does, where nothing can overflow. */
  default Optional<Element> as(DataType type) {
    if (type == DataType.BOOL) {
      return number().map(number -> of(number != 0));
    }
    if (Floats.isFoldable(type)) {
      return number().map(number -> of(Floats.tensor(type, Shape.of(), _ -> number), 0));
    }
    boolean fits = type == DataType.INT64 || (type == DataType.INT32 && number().isPresent());
    return Optional.of(this).filter(_ -> this instanceof Whole && fits);
  }

  /** Applies an element-wise operator of two operands. */
  default Optional<Element> apply(String op, Element other) {
    return switch (op) {
      case "Less" -> isAtLeast(other).map(truth -> of(!truth));
      case "GreaterOrEqual" -> isAtLeast(other).map(Element::of);
      case "Greater" -> other.apply("Less", this);
      case "LessOrEqual" -> other.apply("GreaterOrEqual", this);
      case "Equal" -> {
        Optional<Boolean> up = isAtLeast(other);
        Optional<Boolean> down = other.isAtLeast(this);
        yield !up.orElse(true) || !down.orElse(true)
            ? Optional.of(of(false))
            : up.flatMap(_ -> down).map(Element::of);
      }
      case "Max", "Or" -> isAtLeast(other).map(truth -> truth ? this : other);
      case "Min", "And" -> isAtLeast(other).map(truth -> truth ? other : this);
      default -> arithmetic(op, other);
    };
  }

  private Optional<Element> arithmetic(String op, Element other) {
    if (this instanceof Whole(Size a) && other instanceof Whole(Size b)) {
      return Optional.of(
          new Whole(op.equals("Mul") ? a.times(b) : op.equals("Add") ? a.plus(b) : a.minus(b)));
    }
    if (this instanceof Real(double a) && other instanceof Real(double b)) {
      return Optional.of(new Real(op.equals("Mul") ? a * b : op.equals("Add") ? a + b : a - b));
    }
    return Optional.empty();
  }

  private Optional<Boolean> isAtLeast(Element other) {
    if (this instanceof Whole(Size a) && other instanceof Whole(Size b)) {
      return Optional.of(a.isAtLeast(b)).filter(proved -> proved || b.isAtLeast(a.plus(1)));
    }
    return this instanceof Real(double a) && other instanceof Real(double b) && (a >= b || a < b)
        ? Optional.of(a >= b)
        : Optional.empty();
  }
}
