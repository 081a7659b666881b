package io.lathe.internal.size;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.ToLongFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SizeTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          b*a + a*b - 3 + a - a                       | 2*a*b - 3
          floorDiv(h - 1, 2) + 1                      | floorDiv(h + 1, 2)
          floorDiv(floorDiv(h + 1, 2) + 1, 2)         | floorDiv(h + 3, 4)
          floorDiv(6*h + 3, 4)                        | floorDiv(h + 1, 2) + h
          floorDiv(a*a - b*b, a + b)                  | a - b
          min(512, n) + max(n, 1)                     | min(n, 512) + n
          -9223372036854775807                        | -9223372036854775807
          """)
  void hasOneForm(String text, String canonical) {
    assertThat(Size.parse(text)).hasToString(canonical).isEqualTo(Size.parse(canonical));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a*b                                         | a            | true
          a                                           | b            | false
          a                                           | 2            | false
          b*floorDiv(h + 31, 32)*floorDiv(w + 31, 32) | 1            | true
          floorDiv(h, 2)                              | 1            | false
          h                                           | floorDiv(h + 1, 2) | true
          2*floorDiv(h + 1, 2)                        | h            | true
          512                                         | min(n, 512)  | true
          min(n, 512)                                 | n            | false
          """)
  void provesInequalities(String a, String b, boolean proved) {
    assertThat(Size.parse(a).isAtLeast(Size.parse(b))).isEqualTo(proved);
  }

  @Test
  void dividesOnlyWithoutARemainder() {
    Size size = Size.parse("384*b*n + 768*b");
    assertThat(size.knownFactor()).isEqualTo(384);
    assertThat(size.exactQuotient(Size.parse("12*n + 24"))).contains(Size.parse("32*b"));
    assertThat(size.exactQuotient(Size.symbol("n"))).isEmpty();
    assertThat(size.exactQuotient(Size.ZERO)).isEmpty();
    assertThatThrownBy(size::value).isInstanceOf(OpenSizeException.class);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "a +", "a b", "min(a)", "floorDiv(a, 0)", "1.5", "'a"})
  void refusesOtherText(String text) {
    assertThatThrownBy(() -> Size.parse(text)).isInstanceOf(BadInputException.class);
  }

  /** A size, with the arithmetic that it was made by. */
  private record Made(Size size, ToLongFunction<Map<String, Long>> value) {
    long at(Map<String, Long> call) {
      return value.applyAsLong(call);
    }
  }

  private static final List<String> NAMES = List.of("a", "it's b");

  private static Made random(Random random, int depth) {
    if (depth == 0) {
      long number = random.nextInt(-3, 9);
      String name = NAMES.get(random.nextInt(2));
      return random.nextInt(3) == 0
          ? new Made(Size.of(number), _ -> number)
          : new Made(Size.symbol(name), call -> call.get(name));
    }
    Made a = random(random, depth - 1);
    Made b = random(random, random.nextInt(depth));
    long d = random.nextInt(1, 7) * (random.nextInt(4) == 0 ? -1L : 1L);
    return switch (random.nextInt(8)) {
      case 0 -> new Made(a.size.plus(b.size), call -> a.at(call) + b.at(call));
      case 1 -> new Made(a.size.minus(b.size), call -> a.at(call) - b.at(call));
      case 2 -> new Made(a.size.times(b.size), call -> a.at(call) * b.at(call));
      case 3 -> new Made(a.size.floorDiv(d), call -> Math.floorDiv(a.at(call), d));
      case 4 -> new Made(a.size.ceilDiv(d), call -> Math.ceilDiv(a.at(call), d));
      case 5 -> new Made(a.size.min(b.size), call -> Math.min(a.at(call), b.at(call)));
      case 6 -> new Made(a.size.max(b.size), call -> Math.max(a.at(call), b.at(call)));
      default ->
          new Made(
              a.size.floorDiv(b.size.max(Size.ONE)),
              call -> Math.floorDiv(a.at(call), Math.max(b.at(call), 1)));
    };
  }

  @Test
  void agreesWithArithmeticOnNumbers() {
    Random random = new Random(1);
    for (int i = 0; i < 1500; i++) {
      Made a = random(random, 4);
      Made b = random(random, 2);
      assertThat(Size.parse(a.size.toString())).isEqualTo(a.size);
      boolean proved = a.size.isAtLeast(b.size);
      for (int k = 0; k < 12; k++) {
        Map<String, Long> call =
            Map.of(NAMES.get(0), random.nextLong(1, 2 + k), NAMES.get(1), random.nextLong(1, 9));
        assertThat(a.size.evaluate(call::get)).as("%s", a.size).isEqualTo(a.at(call));
        assertThat(!proved || a.at(call) >= b.at(call)).as("%s >= %s", a.size, b.size).isTrue();
      }
    }
  }
}
