package io.lathe.internal.size;

import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** An equality of sizes, solved for one atom that is no factor of the value's terms. */
record Equation(Atom atom, Size value) {
  /** So a function gives way to a symbol, and {@code batch_2} to {@code batch}. */
  private static final Comparator<Equation> PREFERENCE =
      Comparator.comparing((Equation each) -> each.value.isAtLeast(Size.ZERO))
          .thenComparingInt(each -> each.atom.text().length())
          .thenComparing(Equation::atom);

  /** Solves {@code difference == 0}, if an atom stands alone in it. */
  static Optional<Equation> solve(Size difference) {
    Size zero = difference.floorDiv(difference.knownFactor());
    for (Atom factor : zero.terms().getFirst().factors()) {
      if (Size.of(factor).isAtLeast(Size.ONE)) {
        zero = zero.exactQuotient(Size.of(factor)).orElse(zero);
      }
    }
    Size reduced = zero;
    return reduced.terms().stream()
        .filter(term -> Math.abs(term.coefficient()) == 1 && term.factors().size() == 1)
        .map(
            term ->
                new Equation(
                    term.factors().getFirst(),
                    reduced.minus(Size.sum(List.of(term))).times(-term.coefficient())))
        .filter(each -> each.value.terms().stream().noneMatch(t -> t.factors().contains(each.atom)))
        .max(PREFERENCE);
  }

  /** Whether it takes a symbol out of all sizes, as {@code h == 2*floorDiv(h, 2)} does not. */
  boolean definesSymbol() {
    return atom instanceof Atom.Symbol symbol && !value.symbols().contains(symbol.name());
  }

  Size applyTo(Size size) {
    return definesSymbol()
        ? size.substitute(name -> replace(Atom.Symbol.named(name)))
        : size.replace(this::replace);
  }

  private Size replace(Atom other) {
    return other.equals(atom) ? value : Size.of(other);
  }

  Guard toGuard() {
    return Guard.equal(Size.of(atom), value);
  }
}
