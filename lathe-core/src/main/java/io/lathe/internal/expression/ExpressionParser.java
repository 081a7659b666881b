package io.lathe.internal.expression;

import io.lathe.error.BadInputException;
import io.lathe.internal.expression.Expression.Apply;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/** Reads {@link Expression}s by recursive descent. */
final class ExpressionParser {
  private static final Pattern TOKEN =
      Pattern.compile("\\d+(?:\\.\\d*)?(?:[eE][-+]?\\d+)?|\\w+|[<>=!]=|&&|\\|\\||<<|>>|\\H");

  /** From the operators that bind least to those that bind most. */
  private static final List<Set<String>> PRECEDENCE =
      List.of(
          Set.of("||"),
          Set.of("&&"),
          Set.of("==", "!="),
          Set.of("<", "<=", ">", ">="),
          Set.of("+", "-"),
          Set.of("*", "/", "%"));

  /** Bounds the depth of recursion, here and in evaluation. */
  private static final int MAX_TOKENS = 400;

  private static final String END = "the end of the line";

  private final Deque<String> tokens = new ArrayDeque<>();

  ExpressionParser(String text) {
    TOKEN.matcher(text).results().forEach(token -> tokens.add(token.group()));
    if (tokens.size() > MAX_TOKENS) {
      throw new BadInputException("the expression has more than " + MAX_TOKENS + " parts");
    }
    tokens.add(END);
  }

  List<Expression> all() {
    return listUpTo(END);
  }

  private List<Expression> listUpTo(String end) {
    List<Expression> list = new ArrayList<>();
    do {
      list.add(conditional());
    } while (accept(","));
    expect(end);
    return list;
  }

  private Expression conditional() {
    Expression condition = binary(0);
    if (!accept("?")) {
      return condition;
    }
    Expression then = conditional();
    expect(":");
    return new Apply("?", List.of(condition, then, conditional()));
  }

  private Expression binary(int level) {
    if (level == PRECEDENCE.size()) {
      return operand();
    }
    Expression left = binary(level + 1);
    while (PRECEDENCE.get(level).contains(tokens.getFirst())) {
      left = new Apply(tokens.removeFirst(), List.of(left, binary(level + 1)));
    }
    return left;
  }

  private Expression operand() {
    String token = tokens.removeFirst();
    if (token.equals("-") || token.equals("!")) {
      return new Apply(token, List.of(operand()));
    }
    if (token.equals("(")) {
      Expression inner = conditional();
      expect(")");
      return inner;
    }
    if (token.matches("\\d.*")) {
      return new Expression.Literal(Double.parseDouble(token), !token.matches("\\d+"));
    }
    if (!token.matches("\\w+")) {
      throw new BadInputException("expected a number or a name, but found " + quote(token));
    }
    return accept("(") ? call(token, listUpTo(")")) : new Expression.Name(token);
  }

  private static Expression call(String function, List<Expression> operands) {
    Integer count = Functions.NAMED.get(function);
    if (count == null) {
      throw new BadInputException(
          "there is no function '%s', only %s"
              .formatted(function, String.join(", ", Functions.NAMED.keySet())));
    }
    if (count != operands.size()) {
      throw new BadInputException(
          "%s takes %s, not %s"
              .formatted(function, count == 1 ? "1 operand" : "2 operands", operands.size()));
    }
    return new Apply(function, operands);
  }

  private boolean accept(String token) {
    return tokens.getFirst().equals(token) && tokens.remove(token);
  }

  private void expect(String token) {
    if (!accept(token)) {
      throw new BadInputException(
          "expected " + quote(token) + ", but found " + quote(tokens.getFirst()));
    }
  }

  private static String quote(String token) {
    return token.equals(END) ? END : "'" + token + "'";
  }
}
