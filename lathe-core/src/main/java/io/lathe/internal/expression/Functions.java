package io.lathe.internal.expression;

import io.lathe.internal.expression.Expression.Compiled;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.DoubleBinaryOperator;

/** What the operators and functions of an {@link Expression} compute. */
final class Functions {
  /** The functions that are called by name, and how many operands each takes. */
  static final SortedMap<String, Integer> NAMED =
      Collections.unmodifiableSortedMap(
          new TreeMap<>(
              Map.of(
                  "abs",
                  1,
                  "ceil",
                  1,
                  "ceil_div",
                  2,
                  "fixed",
                  1,
                  "floor",
                  1,
                  "log2",
                  1,
                  "lowest_bit",
                  1,
                  "max",
                  2,
                  "min",
                  2,
                  "sqrt",
                  1)));

  private Functions() {}

  static Compiled apply(String function, List<Compiled> operands) {
    Compiled a = operands.getFirst();
    if (operands.size() == 1) {
      return unary(function, a);
    }
    Compiled b = operands.get(1);
    if (operands.size() == 2) {
      return binary(function, a, b);
    }
    Compiled c = operands.get(2);
    return new Compiled(v -> a.holds(v) ? b.evaluate(v) : c.evaluate(v), b.real() || c.real());
  }

  private static Compiled unary(String function, Compiled a) {
    return switch (function) {
      case "!" -> new Compiled(v -> a.evaluate(v) == 0 ? 1 : 0, false);
      case "-" -> new Compiled(v -> -a.evaluate(v), a.real());
      case "abs" -> new Compiled(v -> Math.abs(a.evaluate(v)), a.real());
      case "ceil" -> new Compiled(v -> Math.ceil(a.evaluate(v)), false);
      case "fixed" -> new Compiled(_ -> 1, false);
      case "floor" -> new Compiled(v -> Math.floor(a.evaluate(v)), false);
      case "log2" -> new Compiled(v -> Math.log(a.evaluate(v)) / Math.log(2), true);
      case "sqrt" -> new Compiled(v -> Math.sqrt(a.evaluate(v)), true);
      case "lowest_bit" ->
          new Compiled(v -> (double) Long.lowestOneBit((long) a.evaluate(v)), false);
      default -> throw new IllegalArgumentException(function);
    };
  }

  private static Compiled binary(String function, Compiled a, Compiled b) {
    boolean real = a.real() || b.real();
    return switch (function) {
      case "+" -> of(a, b, real, Double::sum);
      case "-" -> of(a, b, real, (x, y) -> x - y);
      case "*" -> of(a, b, real, (x, y) -> x * y);
      case "/" -> of(a, b, real, real ? (x, y) -> x / y : (x, y) -> (x - x % y) / y);
      case "%" -> of(a, b, real, (x, y) -> x % y);
      case "min" -> of(a, b, real, Math::min);
      case "max" -> of(a, b, real, Math::max);
      case "ceil_div" -> of(a, b, false, (x, y) -> y == 0 ? Double.NaN : Math.ceil(x / y));
      case "<" -> of(a, b, false, (x, y) -> x < y ? 1 : 0);
      case "<=" -> of(a, b, false, (x, y) -> x <= y ? 1 : 0);
      case ">" -> of(a, b, false, (x, y) -> x > y ? 1 : 0);
      case ">=" -> of(a, b, false, (x, y) -> x >= y ? 1 : 0);
      case "==" -> of(a, b, false, (x, y) -> x == y ? 1 : 0);
      case "!=" -> of(a, b, false, (x, y) -> x < y || x > y ? 1 : 0);
      case "&&" -> new Compiled(v -> a.holds(v) && b.holds(v) ? 1 : 0, false);
      case "||" -> new Compiled(v -> a.holds(v) || b.holds(v) ? 1 : 0, false);
      default -> throw new IllegalArgumentException(function);
    };
  }

  private static Compiled of(Compiled a, Compiled b, boolean real, DoubleBinaryOperator operator) {
    return new Compiled(v -> operator.applyAsDouble(a.evaluate(v), b.evaluate(v)), real);
  }
}
