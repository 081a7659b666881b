package io.lathe.internal.size;

import java.util.List;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;

/** A factor of a {@link Size} that is no sum or product. Atoms are ordered by their text. */
sealed interface Atom extends Comparable<Atom> {
  String text();

  long evaluate(ToLongFunction<String> values);

  Size substitute(Function<String, Size> replacement);

  List<Size> operands();

  @Override
  default int compareTo(Atom other) {
    return text().compareTo(other.text());
  }

  record Symbol(String name, String text) implements Atom {
    static final Pattern PLAIN = Pattern.compile("[A-Za-z_]\\w*");

    static Symbol named(String name) {
      return new Symbol(
          name, PLAIN.matcher(name).matches() ? name : "'" + name.replace("'", "''") + "'");
    }

    @Override
    public long evaluate(ToLongFunction<String> values) {
      return values.applyAsLong(name);
    }

    @Override
    public Size substitute(Function<String, Size> replacement) {
      return replacement.apply(name);
    }

    @Override
    public List<Size> operands() {
      return List.of();
    }
  }

  enum Kind {
    FLOOR_DIV("floorDiv"),
    MIN("min"),
    MAX("max");

    final String function;

    Kind(String function) {
      this.function = function;
    }

    Size apply(Size a, Size b) {
      return switch (this) {
        case FLOOR_DIV -> a.floorDiv(b);
        case MIN -> a.min(b);
        case MAX -> a.max(b);
      };
    }
  }

  /** A function of two sizes that does not simplify. */
  record Apply(Kind kind, Size left, Size right, String text) implements Atom {
    static Apply of(Kind kind, Size left, Size right) {
      return new Apply(kind, left, right, kind.function + "(" + left + ", " + right + ")");
    }

    boolean dividesByConstant() {
      return kind == Kind.FLOOR_DIV && right.isFixed();
    }

    @Override
    public long evaluate(ToLongFunction<String> values) {
      long a = left.evaluate(values);
      long b = right.evaluate(values);
      return switch (kind) {
        case FLOOR_DIV -> Math.floorDiv(a, b);
        case MIN -> Math.min(a, b);
        case MAX -> Math.max(a, b);
      };
    }

    @Override
    public Size substitute(Function<String, Size> replacement) {
      return kind.apply(left.substitute(replacement), right.substitute(replacement));
    }

    @Override
    public List<Size> operands() {
      return List.of(left, right);
    }
  }
}
