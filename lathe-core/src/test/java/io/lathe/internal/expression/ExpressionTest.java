package io.lathe.internal.expression;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.internal.expression.Expression.Compiled;
import java.util.List;
import java.util.Random;
import java.util.function.LongBinaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExpressionTest {
  private record Operator(String symbol, int binding, LongBinaryOperator function) {}

  /** Java's integers are the model, since they divide as C's do. */
  private static final List<Operator> OPERATORS =
      List.of(
          new Operator("||", 1, (a, b) -> a != 0 || b != 0 ? 1 : 0),
          new Operator("&&", 2, (a, b) -> a != 0 && b != 0 ? 1 : 0),
          new Operator("==", 3, (a, b) -> a == b ? 1 : 0),
          new Operator("!=", 3, (a, b) -> a != b ? 1 : 0),
          new Operator("<", 4, (a, b) -> a < b ? 1 : 0),
          new Operator("<=", 4, (a, b) -> a <= b ? 1 : 0),
          new Operator(">", 4, (a, b) -> a > b ? 1 : 0),
          new Operator(">=", 4, (a, b) -> a >= b ? 1 : 0),
          new Operator("+", 5, Long::sum),
          new Operator("-", 5, (a, b) -> a - b),
          new Operator("*", 6, (a, b) -> a * b),
          new Operator("/", 6, (a, b) -> a / b),
          new Operator("%", 6, (a, b) -> a % b));

  private record Sample(String text, int binding, long value) {
    String atLeast(int needed) {
      return binding < needed ? "(" + text + ")" : text;
    }
  }

  /** N is the integer 7, and any other name the real 0.5. */
  private static Compiled compile(String text) {
    return Expression.parseList(text)
        .getFirst()
        .compile(name -> new Compiled(_ -> name.equals("N") ? 7 : 0.5, !name.equals("N")));
  }

  private static double evaluate(String text) {
    return compile(text).evaluate(new double[0]);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          N / 2; 3; false
          -N / 2; -3; false
          -N % 4; -3; false
          N / 2.0; 3.5; true
          N / HALF; 14; true
          1e3 / 16; 62.5; true
          ceil_div(N, 2) / 3; 1; false
          ceil(N * HALF) / 3; 1; false
          floor(-HALF); -1; false
          lowest_bit(24); 8; false
          log2(8) + sqrt(16); 7; true
          min(N, 3) + max(N, 9) + abs(-2); 14; false
          !N + !0; 1; false
          N > 9 ? 1 : N > 5 ? 2 : 3; 2; false
          (N ? 1 : HALF) / 2; 0.5; true
          """)
  void computesAsCDoes(String text, double value, boolean real) {
    assertThat(evaluate(text)).isEqualTo(value);
    assertThat(compile(text).real()).isEqualTo(real);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {"N / 0", "N % 0", "N % 0 == 0", "N % 0 != 0", "ceil_div(N, 0)", "!(N / 0)"})
  void aDivisionByZeroMakesNothingTrue(String text) {
    assertThat(compile(text).holds(new double[0])).isFalse();
  }

  @Test
  void randomIntegerExpressionsAgreeWithJava() {
    Random random = new Random(1);
    for (int i = 0; i < 3000; i++) {
      Sample sample = sample(random, 3);
      assertThat(evaluate(sample.text) + 0.0).as(sample.text).isEqualTo((double) sample.value);
    }
  }

  private static Sample sample(Random random, int depth) {
    if (depth == 0 || random.nextInt(6) == 0) {
      int value = random.nextInt(-9, 20);
      return new Sample(value == 7 ? "N" : Integer.toString(value), 9, value);
    }
    Operator operator = OPERATORS.get(random.nextInt(OPERATORS.size()));
    Sample left = sample(random, depth - 1);
    Sample right = sample(random, depth - 1);
    if (right.value == 0 && "/%".contains(operator.symbol)) {
      return left;
    }
    String gap = random.nextBoolean() ? " " : "";
    return new Sample(
        String.join(
            gap,
            left.atLeast(operator.binding),
            operator.symbol,
            right.atLeast(operator.binding + 1)),
        operator.binding,
        operator.function.applyAsLong(left.value, right.value));
  }

  @Test
  void aListIsSplitOnlyOutsideParentheses() {
    List<Expression> list = Expression.parseList("min(A, B), A * C");

    assertThat(list.stream().map(each -> each.names().toList()))
        .containsExactly(List.of("A", "B"), List.of("A", "C"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '"',
      textBlock =
          """
          N +; expected a number or a name, but found the end of the line
          (N + 1; expected ')', but found the end of the line
          N = 1; but found '='
          N << 1; but found '<<'
          N ? 1; expected ':'
          2N; but found 'N'
          N × 2; but found '×'
          ceildiv(N, 2); there is no function 'ceildiv', only abs, ceil, ceil_div
          min(N); min takes 2 operands, not 1
          """)
  void aTypoIsNamed(String text, String message) {
    assertThatThrownBy(() -> Expression.parseList(text))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining(message);
  }

  @Test
  void depthIsBounded() {
    assertThatThrownBy(() -> Expression.parseList("(".repeat(50_000)))
        .isInstanceOf(BadInputException.class);
  }

  @Test
  void anyRunOfTokensIsEvaluatedOrRefused() {
    List<String> tokens =
        List.of("N 1 2. 1e 1e999 0x1 ( ) , ? : ! - + / % < == && min abs . é ".split(" "));
    Random random = new Random(2);
    int evaluated = 0;
    for (int i = 0; i < 20_000; i++) {
      StringBuilder text = new StringBuilder();
      random.ints(random.nextInt(7), 0, tokens.size()).forEach(t -> text.append(tokens.get(t)));
      try {
        evaluate(text.toString());
        evaluated++;
      } catch (BadInputException e) {
        assertThat(e).hasMessageMatching("expected .*|there is no function .*|.* takes .*");
      }
    }
    assertThat(evaluated).isGreaterThan(500);
  }
}
