package io.lathe.internal.size;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A coefficient times a product of atoms, which are in order. */
record Term(long coefficient, List<Atom> factors) {
  /**
   * The graded lexicographic order, which multiplication preserves, from the greatest term down.
   */
  static final Comparator<Term> ORDER =
      (a, b) -> {
        int order = b.factors.size() - a.factors.size();
        for (int i = 0; order == 0 && i < a.factors.size(); i++) {
          order = a.factors.get(i).compareTo(b.factors.get(i));
        }
        return order;
      };

  Term withCoefficient(long value) {
    return new Term(value, factors);
  }

  Term times(Term other) {
    return new Term(
        Math.multiplyExact(coefficient, other.coefficient),
        Stream.concat(factors.stream(), other.factors.stream()).sorted().toList());
  }

  Optional<Term> exactQuotient(Term divisor) {
    List<Atom> left = new ArrayList<>(factors);
    return coefficient % divisor.coefficient == 0 && divisor.factors.stream().allMatch(left::remove)
        ? Optional.of(
            new Term(Math.divideExact(coefficient, divisor.coefficient), List.copyOf(left)))
        : Optional.empty();
  }

  long evaluate(ToLongFunction<String> values) {
    long product = coefficient;
    for (int i = 0; i < factors.size(); i++) {
      product = Math.multiplyExact(product, factors.get(i).evaluate(values));
    }
    return product;
  }

  @Override
  public String toString() {
    if (factors.isEmpty()) {
      return Long.toString(coefficient);
    }
    String prefix = coefficient == 1 ? "" : coefficient == -1 ? "-" : coefficient + "*";
    return factors.stream().map(Atom::text).collect(Collectors.joining("*", prefix, ""));
  }
}
