package io.lathe.internal.kernel.template;

import io.lathe.internal.expression.Expression;
import io.lathe.internal.size.Size;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * Evaluates a header's expressions where some of their names are open sizes. What does not depend
 * on those stays a constant, and so does a choice that constants decide.
 *
 * @param names gives the value of a name, or nothing if it is no size
 * @param constants gives the value of an expression that reads no open size, or nothing
 */
record RunTimeValues(
    Function<String, Optional<Size>> names, Function<Expression, Optional<Size>> constants) {

  /** Returns the value as a size, or nothing if it cannot be one, as a logarithm cannot. */
  Optional<Size> of(Expression expression) {
    return constants
        .apply(expression)
        .or(
            () ->
                switch (expression) {
                  case Expression.Literal _ -> Optional.empty();
                  case Expression.Name(String name) -> names.apply(name);
                  case Expression.Apply(String function, List<Expression> operands) ->
                      apply(function, operands);
                });
  }

  private Optional<Size> apply(String function, List<Expression> operands) {
    Optional<Size> a = of(operands.getFirst());
    Optional<Boolean> truth = truth(a);
    if (operands.size() == 1) {
      return switch (function) {
        case "-" -> a.map(size -> size.times(-1));
        case "!" -> truth.map(holds -> flag(!holds));
        default -> Optional.empty();
      };
    }
    if (function.equals("?")) {
      return truth.flatMap(holds -> of(operands.get(holds ? 1 : 2)));
    }
    Optional<Size> b = of(operands.get(1));
    if (function.equals("&&") || function.equals("||")) {
      Optional<Boolean> deciding = Optional.of(function.equals("||"));
      return truth.equals(deciding) || truth(b).equals(deciding)
          ? deciding.map(RunTimeValues::flag)
          : truth.flatMap(_ -> truth(b)).map(RunTimeValues::flag);
    }
    return a.flatMap(x -> b.flatMap(y -> arithmetic(function, x, y)));
  }

  /** Sizes are not negative, so C's division rounds them down. */
  private static Optional<Size> arithmetic(String function, Size a, Size b) {
    return switch (function) {
      case "+" -> Optional.of(a.plus(b));
      case "-" -> Optional.of(a.minus(b));
      case "*" -> Optional.of(a.times(b));
      case "min" -> Optional.of(a.min(b));
      case "max" -> Optional.of(a.max(b));
      case "/" -> quotient(a, b);
      case "%" -> quotient(a, b).map(whole -> a.minus(whole.times(b)));
      case "ceil_div" -> quotient(a.plus(b).minus(1), b);
      default -> Optional.empty();
    };
  }

  private static Optional<Size> quotient(Size a, Size b) {
    return b.is(0) ? Optional.empty() : Optional.of(a.floorDiv(b));
  }

  private static Optional<Boolean> truth(Optional<Size> value) {
    return value.filter(Size::isFixed).map(size -> !size.is(0));
  }

  private static Size flag(boolean holds) {
    return holds ? Size.ONE : Size.ZERO;
  }
}
