package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Size;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Applies a function to expressions, and works out what their constants decide. */
final class ConstantFolding {
  private ConstantFolding() {}

  static Expr call(String function, ElementType type, List<Expr> operands) {
    return linear(function, operands)
        .or(() -> decided(function, operands))
        .or(() -> computed(function, type, operands))
        .orElseGet(() -> new Expr.Call(function, type, operands));
  }

  /** Returns the value of a float, a truth or a coordinate that is the same in all calls. */
  static Optional<Double> value(Expr expr) {
    return switch (expr) {
      case Expr.Literal(Formula.Real(float value)) -> Optional.of((double) value);
      case Expr.Literal(Formula.Whole(long value, ElementType type))
          when type == ElementType.BOOL ->
          Optional.of((double) value);
      default -> size(expr).filter(Size::isFixed).map(size -> (double) size.value());
    };
  }

  private static Optional<Size> size(Expr expr) {
    return expr instanceof Expr.Linear linear && linear.steps().isEmpty()
        ? Optional.of(linear.start())
        : Optional.empty();
  }

  private static Optional<Expr> linear(String function, List<Expr> operands) {
    if (operands.size() != 2
        || !(operands.get(0) instanceof Expr.Linear a)
        || !(operands.get(1) instanceof Expr.Linear b)) {
      return Optional.empty();
    }
    return switch (function) {
      case "add" -> Optional.of(sum(a, b));
      case "sub" -> Optional.of(sum(a, scaled(b, Size.of(-1))));
      case "mul" ->
          size(b).<Expr>map(by -> scaled(a, by)).or(() -> size(a).map(by -> scaled(b, by)));
      default -> Optional.empty();
    };
  }

  static Expr.Linear sum(Expr.Linear a, Expr.Linear b) {
    Map<Integer, Size> steps = new TreeMap<>(a.steps());
    b.steps().forEach((axis, step) -> steps.merge(axis, step, Size::plus));
    steps.values().removeIf(step -> step.is(0));
    return new Expr.Linear(a.start().plus(b.start()), steps);
  }

  static Expr.Linear scaled(Expr.Linear a, Size by) {
    Map<Integer, Size> steps = new TreeMap<>(a.steps());
    steps.replaceAll((_, step) -> step.times(by));
    steps.values().removeIf(step -> step.is(0));
    return new Expr.Linear(a.start().times(by), steps);
  }

  /** Returns the operand that is the result, if a constant one shows which. */
  private static Optional<Expr> decided(String function, List<Expr> operands) {
    Expr first = operands.getFirst();
    Expr last = operands.getLast();
    return Optional.ofNullable(
        switch (function) {
          case "where" -> is(first, 1) ? operands.get(1) : is(first, 0) ? last : null;
          case "logical_and" ->
              is(first, 1) || is(last, 0) ? last : is(last, 1) || is(first, 0) ? first : null;
          case "logical_or" ->
              is(first, 0) || is(last, 1) ? last : is(last, 0) || is(first, 1) ? first : null;
          case "add" -> is(first, 0) ? last : is(last, 0) ? first : null;
          case "sub" -> is(last, 0) ? first : null;
          case "mul" -> is(first, 1) ? last : is(last, 1) ? first : null;
          default -> null;
        });
  }

  private static boolean is(Expr expr, double wanted) {
    return value(expr).filter(value -> value == wanted).isPresent();
  }

  /** One operation in FP64, rounded to FP32, gives what the same one in FP32 does. */
  private static Optional<Expr> computed(String function, ElementType type, List<Expr> operands) {
    if (!operands.stream().allMatch(operand -> value(operand).isPresent())) {
      return Optional.empty();
    }
    double a = value(operands.getFirst()).orElseThrow();
    double b = value(operands.getLast()).orElseThrow();
    return Optional.of(compute(function, a, b))
        .filter(Double::isFinite)
        .map(value -> literal(value, type));
  }

  /** Returns NaN for a function that is not known here. */
  static double compute(String function, double a, double b) {
    return switch (function) {
      case "same" -> a;
      case "add" -> a + b;
      case "sub" -> a - b;
      case "mul" -> a * b;
      case "div", "quotient" -> a / b;
      case "remainder" -> a % b;
      case "min" -> Math.min(a, b);
      case "max" -> Math.max(a, b);
      case "abs" -> Math.abs(a);
      case "floor" -> Math.floor(a);
      case "ceil" -> Math.ceil(a);
      case "round" -> Math.rint(a);
      case "less" -> a < b ? 1 : 0;
      case "equal" -> a == b ? 1 : 0;
      case "greaterorequal" -> a >= b ? 1 : 0;
      case "logical_and" -> a * b;
      case "logical_not" -> 1 - a;
      default -> Double.NaN;
    };
  }

  private static Expr literal(double value, ElementType type) {
    if (type.isFloat()) {
      return Expr.real((float) value);
    }
    return type == ElementType.I32 ? Expr.of((long) value) : Expr.whole((long) value, type);
  }
}
