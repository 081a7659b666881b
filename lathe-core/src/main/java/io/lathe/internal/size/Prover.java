package io.lathe.internal.size;

import io.lathe.internal.size.Atom.Kind;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * Proves inequalities between sizes from a lower bound on their symbols. It may miss one that
 * holds.
 */
final class Prover {
  /** Each minimum and maximum can double the cases. */
  private int stepsLeft = 200;

  private final long leastSymbol;

  private Prover(long leastSymbol) {
    this.leastSymbol = leastSymbol;
  }

  static boolean provesAtLeast(Size a, Size b, long leastSymbol) {
    try {
      return new Prover(leastSymbol).isNonNegative(a.minus(b));
    } catch (ArithmeticException tooLarge) {
      return false;
    }
  }

  private boolean isNonNegative(Size size) {
    if (stepsLeft-- <= 0) {
      return false;
    }
    if (lowerBound(size).filter(bound -> bound >= 0).isPresent()) {
      return true;
    }
    // The longest atom is inside no other, so its operands can still cancel against the rest.
    return size.terms().stream()
        .flatMap(term -> term.factors().stream())
        .filter(Atom.Apply.class::isInstance)
        .max(Comparator.comparingInt(atom -> atom.text().length()))
        .filter(atom -> isNonNegativeWithout(size, (Atom.Apply) atom))
        .isPresent();
  }

  /** Puts the atom's bounds in its place. */
  private boolean isNonNegativeWithout(Size size, Atom.Apply atom) {
    Size rest = with(size, atom, Size.ZERO);
    Size slope = with(size, atom, Size.ONE).minus(rest);
    boolean linear = rest.plus(slope.times(Size.of(atom))).equals(size);
    boolean rises = linear && isNonNegative(slope);
    boolean falls = linear && !rises && isNonNegative(slope.times(-1));
    Size left = atom.left();
    Size right = atom.right();
    if (atom.kind() != Kind.FLOOR_DIV) {
      boolean eitherSuffices = atom.kind() == Kind.MAX ? rises : falls;
      boolean first = isNonNegative(with(size, atom, left));
      return first == eitherSuffices ? first : isNonNegative(with(size, atom, right));
    }
    if (!(rises || falls) || !isNonNegative(right.minus(1))) {
      return false;
    }
    // The divisor times the quotient is between these, and an integer above -1 is not negative.
    Size scaled = rises ? left.minus(right).plus(1) : left;
    return isNonNegative(rest.times(right).plus(slope.times(scaled)).plus(right).minus(1));
  }

  private static Size with(Size size, Atom atom, Size value) {
    return size.replace(each -> each.equals(atom) ? value : Size.of(each));
  }

  /** Counts each atom from its own lower bound: then no coefficient may be negative. */
  private Optional<Long> lowerBound(Size size) {
    Map<Atom, Size> bounds = new HashMap<>();
    boolean rising = true;
    for (Term term : size.terms()) {
      for (Atom atom : term.factors()) {
        Optional<Long> bound = lowerBound(atom);
        if (bound.isEmpty()) {
          return bound;
        }
        rising &= term.coefficient() > 0 && bound.orElseThrow() >= 0;
        bounds.put(atom, Size.of(bound.orElseThrow()));
      }
    }
    if (rising) {
      return Optional.of(size.replace(atom -> Objects.requireNonNull(bounds.get(atom))).value());
    }
    bounds.replaceAll((atom, bound) -> bound.plus(Size.of(atom)));
    long constant = 0;
    for (Term term : size.replace(atom -> Objects.requireNonNull(bounds.get(atom))).terms()) {
      if (term.factors().isEmpty()) {
        constant = term.coefficient();
      } else if (term.coefficient() < 0) {
        return Optional.empty();
      }
    }
    return Optional.of(constant);
  }

  private Optional<Long> lowerBound(Atom atom) {
    if (!(atom instanceof Atom.Apply apply)) {
      return Optional.of(leastSymbol);
    }
    List<Long> bounds = apply.operands().stream().flatMap(x -> lowerBound(x).stream()).toList();
    if (apply.kind() == Kind.MAX) {
      return bounds.stream().max(Long::compare);
    }
    if (bounds.size() < 2) {
      return Optional.empty();
    }
    long left = bounds.getFirst();
    long right = bounds.getLast();
    if (apply.kind() == Kind.MIN) {
      return Optional.of(Math.min(left, right));
    }
    return apply.dividesByConstant()
        ? Optional.of(Math.floorDiv(left, right))
        : Optional.of(0L).filter(_ -> left >= 0 && right >= 1);
  }
}
