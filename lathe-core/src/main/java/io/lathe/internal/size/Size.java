package io.lathe.internal.size;

import io.lathe.error.BadInputException;
import io.lathe.internal.size.Atom.Kind;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.LongStream;

/**
 * An integer that may depend on sizes which each call chooses, such as {@code 12*batch} or {@code
 * floorDiv(height + 1, 2)}.
 *
 * <p>It is a polynomial in canonical form, over symbols and over the quotients, minima and maxima
 * that do not simplify. Sizes that are {@link #equals equal} are the same in every call, and others
 * may be. Every symbol is taken to be at least 1.
 *
 * <p>Arithmetic throws {@link ArithmeticException} on overflow, on a division by zero, and where an
 * expression grows far beyond those of real models.
 */
public final class Size {
  private static final int MAX_TEXT = 4096;
  private static final Size[] SMALL =
      LongStream.range(0, 1025).mapToObj(n -> new Size(n, List.of())).toArray(Size[]::new);

  public static final Size ZERO = of(0);
  public static final Size ONE = of(1);

  private final long constant;

  /** The terms that have factors, in {@link Term#ORDER}. */
  private final List<Term> open;

  /** The text of an open size, which identifies it; empty for a fixed one. */
  private final String text;

  private Size(long constant, List<Term> open) {
    this.constant = constant;
    this.open = open;
    this.text = open.isEmpty() ? "" : SizeText.write(terms());
    if (text.length() > MAX_TEXT) {
      throw new ArithmeticException("the expression of a size is too long");
    }
  }

  public static Size of(long value) {
    return value >= 0 && value < SMALL.length ? SMALL[(int) value] : new Size(value, List.of());
  }

  public static Size symbol(String name) {
    return of(Atom.Symbol.named(name));
  }

  static Size of(Atom atom) {
    return new Size(0, List.of(new Term(1, List.of(atom))));
  }

  static Size sum(List<Term> terms) {
    List<Term> merged = new ArrayList<>();
    for (Term term : terms.stream().sorted(Term.ORDER).toList()) {
      boolean like = !merged.isEmpty() && Term.ORDER.compare(merged.getLast(), term) == 0;
      long earlier = like ? merged.removeLast().coefficient() : 0;
      merged.add(term.withCoefficient(Math.addExact(earlier, term.coefficient())));
    }
    merged.removeIf(term -> term.coefficient() == 0);
    boolean hasConstant = !merged.isEmpty() && merged.getLast().factors().isEmpty();
    long constant = hasConstant ? merged.removeLast().coefficient() : 0;
    return merged.isEmpty() ? of(constant) : new Size(constant, List.copyOf(merged));
  }

  public static List<Size> listOf(long... values) {
    return Arrays.stream(values).mapToObj(Size::of).toList();
  }

  public static Size product(List<Size> sizes) {
    Size product = ONE;
    for (Size size : sizes) {
      product = product.times(size);
    }
    return product;
  }

  /**
   * Reads what {@link #toString} writes.
   *
   * @throws BadInputException if the text is no size
   */
  public static Size parse(String text) {
    return SizeText.read(text);
  }

  public boolean isFixed() {
    return open.isEmpty();
  }

  public boolean is(long value) {
    return isFixed() && constant == value;
  }

  /**
   * Returns the number that a fixed size is.
   *
   * @throws OpenSizeException if it is not fixed
   */
  public long value() {
    if (!isFixed()) {
      throw new OpenSizeException(this);
    }
    return constant;
  }

  /** Returns the name of the symbol that this is, if it is one and no more. */
  public Optional<String> asSymbol() {
    return open.size() == 1
            && open.getFirst().factors().getFirst() instanceof Atom.Symbol symbol
            && symbol.text().equals(text)
        ? Optional.of(symbol.name())
        : Optional.empty();
  }

  public Size plus(long other) {
    return plus(of(other));
  }

  public Size plus(Size other) {
    if (isFixed() && other.isFixed()) {
      return of(Math.addExact(constant, other.constant));
    }
    List<Term> both = terms();
    both.addAll(other.terms());
    return sum(both);
  }

  public Size minus(long other) {
    return minus(of(other));
  }

  public Size minus(Size other) {
    return plus(other.times(-1));
  }

  public Size times(long other) {
    return times(of(other));
  }

  public Size times(Size other) {
    if (isFixed() && other.isFixed()) {
      return of(Math.multiplyExact(constant, other.constant));
    }
    if (is(1) || other.is(1)) {
      return is(1) ? other : this;
    }
    return sum(terms().stream().flatMap(term -> other.terms().stream().map(term::times)).toList());
  }

  public Size floorDiv(long divisor) {
    if (isFixed()) {
      return of(Math.floorDivExact(constant, divisor));
    }
    if (divisor < 0) {
      return times(-1).floorDiv(Math.negateExact(divisor));
    }
    List<Term> whole = new ArrayList<>();
    List<Term> rest = new ArrayList<>();
    for (Term term : terms()) {
      whole.add(term.withCoefficient(Math.floorDiv(term.coefficient(), divisor)));
      rest.add(term.withCoefficient(Math.floorMod(term.coefficient(), divisor)));
    }
    return sum(whole).plus(sum(rest).properQuotient(divisor));
  }

  public Size floorDiv(Size divisor) {
    if (divisor.isFixed()) {
      return floorDiv(divisor.constant);
    }
    for (Atom factor : divisor.open.getFirst().factors()) {
      Optional<Size> above = exactQuotient(of(factor));
      Optional<Size> below = divisor.exactQuotient(of(factor));
      if (above.isPresent() && below.isPresent()) {
        return above.orElseThrow().floorDiv(below.orElseThrow());
      }
    }
    return exactQuotient(divisor).orElseGet(() -> of(Atom.Apply.of(Kind.FLOOR_DIV, this, divisor)));
  }

  /** Divides a size whose coefficients are all positive and less than the divisor. */
  private Size properQuotient(long divisor) {
    if (isFixed()) {
      return ZERO;
    }
    long common = gcd(divisor, minus(constant).knownFactor());
    if (common > 1) {
      return minus(constant % common).floorDiv(common).floorDiv(divisor / common);
    }
    for (Term term : open) {
      if (term.coefficient() == 1
          && term.factors().size() == 1
          && term.factors().getFirst() instanceof Atom.Apply inner
          && inner.dividesByConstant()) {
        Size others = minus(of(inner)).times(inner.right());
        return inner.left().plus(others).floorDiv(inner.right().times(divisor));
      }
    }
    return of(Atom.Apply.of(Kind.FLOOR_DIV, this, of(divisor)));
  }

  public Size ceilDiv(long divisor) {
    return plus(divisor - Long.signum(divisor)).floorDiv(divisor);
  }

  public Size min(Size other) {
    return isAtLeast(other) ? other : other.isAtLeast(this) ? this : either(Kind.MIN, other);
  }

  public Size max(Size other) {
    return isAtLeast(other) ? this : other.isAtLeast(this) ? other : either(Kind.MAX, other);
  }

  private Size either(Kind kind, Size other) {
    return text.compareTo(other.text) > 0
        ? of(Atom.Apply.of(kind, this, other))
        : of(Atom.Apply.of(kind, other, this));
  }

  /** Returns the quotient if the form of the two shows that no call leaves a remainder. */
  public Optional<Size> exactQuotient(Size divisor) {
    if (divisor.is(0)) {
      return Optional.empty();
    }
    if (isFixed() && divisor.isFixed()) {
      return constant % divisor.constant == 0 ? Optional.of(floorDiv(divisor)) : Optional.empty();
    }
    Size quotient = ZERO;
    Size rest = this;
    while (!rest.is(0)) {
      Optional<Term> step = rest.terms().getFirst().exactQuotient(divisor.terms().getFirst());
      if (step.isEmpty()) {
        return Optional.empty();
      }
      quotient = quotient.plus(sum(List.of(step.orElseThrow())));
      rest = minus(quotient.times(divisor));
    }
    return Optional.of(quotient);
  }

  /** Returns a number of which this is a multiple in every call; 0 for zero. */
  public long knownFactor() {
    long factor = Math.absExact(constant);
    for (Term term : open) {
      factor = gcd(factor, term.coefficient());
    }
    return factor;
  }

  private static long gcd(long a, long b) {
    return BigInteger.valueOf(a).gcd(BigInteger.valueOf(b)).longValueExact();
  }

  /** Whether this is proved to be no less than the other in every call. */
  public boolean isAtLeast(Size other) {
    return (isFixed() && other.isFixed())
        ? constant >= other.constant
        : (equals(other) || Prover.provesAtLeast(this, other, 1));
  }

  /** Returns the names of the symbols, in alphabetical order. */
  public Set<String> symbols() {
    Set<String> names = new TreeSet<>();
    for (Term term : open) {
      for (Atom atom : term.factors()) {
        if (atom instanceof Atom.Symbol symbol) {
          names.add(symbol.name());
        }
        atom.operands().forEach(operand -> names.addAll(operand.symbols()));
      }
    }
    return names;
  }

  /** Returns the size in one call, and allocates nothing. */
  public long evaluate(ToLongFunction<String> values) {
    long sum = constant;
    for (int i = 0; i < open.size(); i++) {
      sum = Math.addExact(sum, open.get(i).evaluate(values));
    }
    return sum;
  }

  /** Replaces every symbol at once; to keep one, return {@link #symbol} of its name. */
  public Size substitute(Function<String, Size> replacement) {
    return isFixed() ? this : replace(atom -> atom.substitute(replacement));
  }

  /** Replaces the factors of the terms, and does not look inside them. */
  Size replace(Function<Atom, Size> replacement) {
    Size sum = of(constant);
    for (Term term : open) {
      Size product = product(term.factors().stream().map(replacement).toList());
      sum = sum.plus(product.times(term.coefficient()));
    }
    return sum;
  }

  /** Returns a new list of all terms, with the constant last unless it is zero. */
  List<Term> terms() {
    List<Term> all = new ArrayList<>(open);
    if (constant != 0) {
      all.add(new Term(constant, List.of()));
    }
    return all;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Size size && constant == size.constant && text.equals(size.text);
  }

  @Override
  public int hashCode() {
    return Long.hashCode(constant) + text.hashCode();
  }

  @Override
  public String toString() {
    return isFixed() ? Long.toString(constant) : text;
  }
}
