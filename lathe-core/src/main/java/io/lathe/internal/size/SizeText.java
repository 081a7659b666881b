package io.lathe.internal.size;

import io.lathe.error.BadInputException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Writes and reads sizes such as {@code 2*batch*floorDiv(height + 1, 2) - 3}. Numbers are exact
 * longs, and a name that is no identifier stands in single quotes.
 */
final class SizeText {
  private static final Pattern TOKEN = Pattern.compile("-?\\d+|\\w+|'(?:[^']++|'')*+'|\\S");

  /** Bounds the depth of recursion. */
  private static final int MAX_TOKENS = 4096;

  private final Deque<String> tokens = new ArrayDeque<>();

  private SizeText(String text) {
    TOKEN.matcher(text).results().forEach(token -> tokens.add(token.group()));
  }

  static String write(List<Term> terms) {
    StringBuilder text = new StringBuilder(terms.getFirst().toString());
    for (Term term : terms.subList(1, terms.size())) {
      text.append(term.coefficient() < 0 ? " - " + term.toString().substring(1) : " + " + term);
    }
    return text.toString();
  }

  static Size read(String text) {
    SizeText reader = new SizeText(text);
    try {
      require(reader.tokens.size() <= MAX_TOKENS);
      Size size = reader.sum();
      require(reader.tokens.isEmpty());
      return size;
    } catch (IllegalArgumentException | ArithmeticException e) {
      throw new BadInputException("'" + text + "' is not a size", e);
    }
  }

  private Size sum() {
    Size sum = accept("-") ? product().times(-1) : product();
    while (true) {
      if (accept("+")) {
        sum = sum.plus(product());
      } else if (accept("-")) {
        sum = sum.minus(product());
      } else {
        return sum;
      }
    }
  }

  private Size product() {
    Size product = factor();
    while (accept("*")) {
      product = product.times(factor());
    }
    return product;
  }

  private Size factor() {
    require(!tokens.isEmpty());
    String token = tokens.removeFirst();
    if (token.length() > 1 && token.startsWith("'")) {
      return Size.symbol(token.substring(1, token.length() - 1).replace("''", "'"));
    }
    for (Atom.Kind kind : Atom.Kind.values()) {
      if (token.equals(kind.function) && accept("(")) {
        Size left = sum();
        require(accept(","));
        Size right = sum();
        require(accept(")"));
        return kind.apply(left, right);
      }
    }
    return Atom.Symbol.PLAIN.matcher(token).matches()
        ? Size.symbol(token)
        : Size.of(Long.parseLong(token));
  }

  private boolean accept(String token) {
    return token.equals(tokens.peekFirst()) && tokens.remove(token);
  }

  private static void require(boolean wellFormed) {
    if (!wellFormed) {
      throw new IllegalArgumentException("unexpected text");
    }
  }
}
