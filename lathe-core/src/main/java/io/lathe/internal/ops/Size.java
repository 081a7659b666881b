package io.lathe.internal.ops;

import io.lathe.tensor.Dim;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.LongBinaryOperator;

/**
 * An axis size or an integer element: a constant times a product of symbols, or {@link #ANY}.
 *
 * <p>Products are enough to carry {@code batch * 12} through one Reshape and take it apart in the
 * next. A symbol stands for the size of some axis, so it is never negative.
 */
final class Size {
  /** Any integer at all, not even the same one twice. */
  static final Size ANY = new Size(1, List.of(), false);

  static final Size ONE = of(1);

  private static final int MAX_SYMBOLS = 8;

  private final long coefficient;

  /**
   * One open axis, equal to itself alone. Its name is a label to which no call is held: two inputs
   * may both call an axis {@code batch}, and give it two sizes.
   */
  private static final class Axis {
    private final Dim label;

    Axis(Dim label) {
      this.label = label;
    }

    @Override
    public String toString() {
      return label.toString();
    }
  }

  private final List<Axis> symbols;

  private final boolean known;

  private Size(long coefficient, List<Axis> symbols, boolean known) {
    this.coefficient = coefficient;
    this.symbols = coefficient == 0 ? List.of() : symbols;
    this.known = known;
  }

  static Size of(long value) {
    return new Size(value, List.of(), true);
  }

  static Size of(boolean value) {
    return of(value ? 1 : 0);
  }

  static Size of(Dim dim) {
    return switch (dim) {
      case Dim.Fixed(long size) -> of(size);
      case Dim.Symbol symbol -> new Size(1, List.of(new Axis(symbol)), true);
      case Dim.Unknown _ -> ANY;
    };
  }

  static List<Size> listOf(long... values) {
    return Arrays.stream(values).mapToObj(Size::of).toList();
  }

  static List<Size> anyOfRank(int rank) {
    return Collections.nCopies(rank, ANY);
  }

  static Size product(List<Size> sizes) {
    return sizes.stream().reduce(ONE, Size::times);
  }

  /** Returns this if it can be an axis's size, and otherwise a new symbol that stands for it. */
  Size asAxis() {
    return isNonNegative() ? this : new Size(1, List.of(new Axis(new Dim.Unknown())), true);
  }

  Dim toDim() {
    if (isFixed()) {
      return new Dim.Fixed(coefficient);
    }
    return coefficient == 1 && symbols.size() == 1 ? symbols.getFirst().label : new Dim.Unknown();
  }

  boolean isFixed() {
    return known && symbols.isEmpty();
  }

  boolean is(long value) {
    return isFixed() && coefficient == value;
  }

  boolean isNonNegative() {
    return known && coefficient >= 0;
  }

  boolean isNegative() {
    return isFixed() && coefficient < 0;
  }

  long value() {
    Undecided.unless(isFixed());
    return coefficient;
  }

  /** Whether the two are equal in every call. */
  boolean same(Size other) {
    return sameSymbols(other) && coefficient == other.coefficient;
  }

  /** Returns what holds of a size that is either this or the other. */
  Size or(Size other) {
    if (same(other)) {
      return this;
    }
    return toDim() instanceof Dim.Symbol name && name.equals(other.toDim()) ? of(name) : ANY;
  }

  Size plus(Size other) {
    if (is(0) || other.is(0)) {
      return is(0) ? other : this;
    }
    return sameSymbols(other)
        ? new Size(Math.addExact(coefficient, other.coefficient), symbols, true)
        : ANY;
  }

  Size minus(Size other) {
    return plus(other.times(of(-1)));
  }

  Size times(Size other) {
    if (is(0) || other.is(0)) {
      return of(0);
    }
    if (!known || !other.known || symbols.size() + other.symbols.size() > MAX_SYMBOLS) {
      return ANY;
    }
    List<Axis> both = new ArrayList<>(symbols);
    both.addAll(other.symbols);
    return new Size(Math.multiplyExact(coefficient, other.coefficient), both, true);
  }

  /** Returns the quotient if the division leaves no remainder. */
  Size dividedBy(Size other) {
    if (!known || !other.known || other.is(0) || coefficient % other.coefficient != 0) {
      return ANY;
    }
    List<Axis> left = new ArrayList<>(symbols);
    return other.symbols.stream().allMatch(left::remove)
        ? new Size(coefficient / other.coefficient, left, true)
        : ANY;
  }

  /** Applies an operation that is only defined on constants. */
  Size combine(Size other, LongBinaryOperator operation) {
    return isFixed() && other.isFixed()
        ? of(operation.applyAsLong(coefficient, other.coefficient))
        : ANY;
  }

  private boolean sameSymbols(Size other) {
    List<Axis> left = new ArrayList<>(symbols);
    return known && other.known && other.symbols.stream().allMatch(left::remove) && left.isEmpty();
  }

  @Override
  public String toString() {
    return !known ? "?" : symbols.isEmpty() ? "" + coefficient : coefficient + "*" + symbols;
  }
}
