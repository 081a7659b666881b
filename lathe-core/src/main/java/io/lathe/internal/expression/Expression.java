package io.lathe.internal.expression;

import java.util.List;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/**
 * Arithmetic over named numbers, with C's operators, precedence and integer division. A division of
 * integers by zero gives NaN, which is not true and is no valid size.
 */
public sealed interface Expression {
  record Literal(double value, boolean real) implements Expression {}

  record Name(String name) implements Expression {}

  /** An operator or a function, by its symbol or name. */
  record Apply(String function, List<Expression> operands) implements Expression {}

  /** An expression whose names have become positions in an array of values. */
  record Compiled(ToDoubleFunction<double[]> function, boolean real) {
    public double evaluate(double[] values) {
      return function.applyAsDouble(values);
    }

    public boolean holds(double[] values) {
      return Math.abs(evaluate(values)) > 0;
    }
  }

  /**
   * Parses one expression, or several with commas between them.
   *
   * @throws BadInputException saying what was expected
   */
  static List<Expression> parseList(String text) {
    return new ExpressionParser(text).all();
  }

  /** Returns the names that it reads, once for each time. */
  default Stream<String> names() {
    return switch (this) {
      case Literal _ -> Stream.empty();
      case Name(String name) -> Stream.of(name);
      case Apply apply -> apply.operands.stream().flatMap(Expression::names);
    };
  }

  default Compiled compile(Function<String, Compiled> names) {
    return switch (this) {
      case Literal(double value, boolean real) -> new Compiled(_ -> value, real);
      case Name(String name) -> names.apply(name);
      case Apply apply ->
          Functions.apply(
              apply.function, apply.operands.stream().map(each -> each.compile(names)).toList());
    };
  }
}
