package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.guard.DivisionGuard;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The value of one element, in terms of its coordinates. Lowering writes an operator in these, and
 * {@link FormulaBuilder} makes a formula of them. What constants decide is worked out at once.
 */
sealed interface Expr {
  Expr TRUE = whole(1, ElementType.BOOL);

  ElementType type();

  /** An integer that grows evenly along some axes of the formula. */
  record Linear(Size start, Map<Integer, Size> steps) implements Expr {
    @Override
    public ElementType type() {
      return ElementType.I32;
    }
  }

  /** A {@link Formula.Real} or a {@link Formula.Whole}. */
  record Literal(Formula.Term term) implements Expr {
    @Override
    public ElementType type() {
      return term.type();
    }
  }

  /** A function of {@code ops.h}. */
  record Call(String function, ElementType type, List<Expr> operands) implements Expr {}

  /** The element of a view at some coordinates, or zero unless a condition holds. */
  record Read(View view, List<Expr> at, Expr when) implements Expr {
    @Override
    public ElementType type() {
      return view.type().computed();
    }
  }

  /** An index that a call gives, as {@link Formula.Check} has it. */
  record Checked(Expr index, Size size, Node node, Optional<DivisionGuard.Fault> fault)
      implements Expr {
    @Override
    public ElementType type() {
      return ElementType.I32;
    }
  }

  /** A term that the formula has already. */
  record Known(int term, ElementType type) implements Expr {}

  /** Returns the element's coordinate along an axis. */
  static Expr at(int axis) {
    return new Linear(Size.ZERO, Map.of(axis, Size.ONE));
  }

  /** Returns the coordinates along a range of axes, in a list that can be changed. */
  static List<Expr> axes(int from, int to) {
    return new ArrayList<>(IntStream.range(from, to).mapToObj(Expr::at).toList());
  }

  static Expr of(Size size) {
    return new Linear(size, Map.of());
  }

  static Expr of(long value) {
    return of(Size.of(value));
  }

  static Expr real(float value) {
    return new Literal(new Formula.Real(value));
  }

  static Expr whole(long value, ElementType type) {
    return type.isFloat() ? real((float) value) : new Literal(new Formula.Whole(value, type));
  }

  static Expr read(View view, List<Expr> at) {
    return new Read(view, List.copyOf(at), TRUE);
  }

  /** Reads at the element's own coordinates. */
  static Expr read(View view) {
    return read(view, axes(0, view.dims().rank()));
  }

  /** Returns the row-major position of some coordinates. */
  static Expr flatten(List<Expr> at, Dims dims) {
    Expr position = of(0);
    for (int axis = 0; axis < at.size(); axis++) {
      position = position.times(dims.dim(axis)).plus(at.get(axis));
    }
    return position;
  }

  /** Returns the coordinates of this row-major position. */
  default List<Expr> unflatten(Dims dims) {
    List<Expr> at = new ArrayList<>();
    Expr rest = this;
    for (int axis = dims.rank() - 1; axis >= 0; axis--) {
      at.addFirst(axis == 0 ? rest : rest.remainder(dims.dim(axis)));
      rest = rest.quotient(dims.dim(axis));
    }
    return at;
  }

  /** Applies a function whose value has the type of this, its first operand. */
  default Expr apply(String function, Expr... others) {
    return ConstantFolding.call(function, type(), operands(others));
  }

  /** Applies a function whose value is true or false. */
  default Expr test(String function, Expr... others) {
    return ConstantFolding.call(function, ElementType.BOOL, operands(others));
  }

  private List<Expr> operands(Expr... others) {
    return Stream.concat(Stream.of(this), Stream.of(others).map(other -> other.as(type())))
        .toList();
  }

  default Expr as(ElementType wanted) {
    return type() == wanted ? this : ConstantFolding.call("same", wanted, List.of(this));
  }

  default Expr toFloat() {
    return as(ElementType.F32);
  }

  default Expr toInt() {
    return as(ElementType.I32);
  }

  default Expr plus(Expr other) {
    return apply("add", other);
  }

  default Expr plus(long other) {
    return plus(of(other));
  }

  default Expr minus(Expr other) {
    return apply("sub", other);
  }

  default Expr times(Expr other) {
    return apply("mul", other);
  }

  default Expr times(Size other) {
    return times(of(other));
  }

  default Expr over(Expr other) {
    return apply("div", other);
  }

  /** Divides a coordinate, which is not negative. */
  default Expr quotient(Size divisor) {
    return divisor.is(1) ? this : apply("quotient", of(divisor));
  }

  default Expr remainder(Size divisor) {
    return divisor.is(1) ? of(0) : apply("remainder", of(divisor));
  }

  default Expr clamp(Expr lowest, Expr highest) {
    return apply("max", lowest).apply("min", highest);
  }

  default Expr isBelow(Expr other) {
    return test("less", other);
  }

  default Expr isEqual(Expr other) {
    return test("equal", other);
  }

  /** Whether this is a coordinate of an axis of that size. */
  default Expr isInside(Size size) {
    return test("greaterorequal", of(0)).and(isBelow(of(size)));
  }

  default Expr and(Expr other) {
    return test("logical_and", other);
  }

  default Expr or(Expr other) {
    return test("logical_or", other);
  }

  default Expr not() {
    return test("logical_not");
  }

  /** Returns one value where this holds, and elsewhere another, in the type of the first. */
  default Expr choose(Expr chosen, Expr otherwise) {
    return ConstantFolding.call(
        "where", chosen.type(), List.of(this, chosen, otherwise.as(chosen.type())));
  }

  /** Returns this index as a coordinate. One outside the axis fails the call, in a node's name. */
  default Expr checked(Size size, Node node) {
    return new Checked(this, size, node, Optional.empty());
  }
}
