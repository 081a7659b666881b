package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** A polynomial in two values, by which formulas compare however their steps are ordered. */
record Polynomial(Map<Term, Double> coefficients) {
  private static final int MAX_DEPTH = 6;

  /** The powers of the two values. */
  record Term(int x, int y) {}

  /** Reads a value as sums and products of x, y and positive numbers, so that nothing cancels. */
  static Optional<Polynomial> of(String value, String x, String y, GraphEditor graph) {
    return of(value, x, y, graph, MAX_DEPTH);
  }

  private static Optional<Polynomial> of(
      String value, String x, String y, GraphEditor graph, int depth) {
    if (value.equals(x) || value.equals(y)) {
      Term term = value.equals(x) ? new Term(1, 0) : new Term(0, 1);
      return Optional.of(new Polynomial(Map.of(term, 1.0)));
    }
    Node node = graph.producer(value).filter(Polynomial::isArithmetic).orElse(null);
    if (node == null || depth == 0) {
      return positive(value, graph).map(Polynomial::constant);
    }
    String right = node.input(1);
    return of(node.input(0), x, y, graph, depth - 1)
        .flatMap(
            left ->
                switch (node.op()) {
                  case "Add" -> of(right, x, y, graph, depth - 1).map(left::plus);
                  case "Mul" -> of(right, x, y, graph, depth - 1).map(left::times);
                  case "Div" -> positive(right, graph).map(d -> left.times(constant(1 / d)));
                  default ->
                      positive(right, graph)
                          .filter(power -> power == 2 || power == 3)
                          .map(power -> left.times(power == 2 ? left : left.times(left)));
                })
        .filter(result -> result.coefficients.size() <= 2);
  }

  static boolean isArithmetic(Node node) {
    return node.is("Add") || node.is("Mul") || node.is("Div") || node.is("Pow");
  }

  private static Optional<Double> positive(String value, GraphEditor graph) {
    return PatternMatch.number(value, graph).filter(number -> number > 0);
  }

  private static Polynomial constant(double value) {
    return new Polynomial(Map.of(new Term(0, 0), value));
  }

  private Polynomial plus(Polynomial other) {
    Map<Term, Double> sum = new HashMap<>(coefficients);
    other.coefficients.forEach((term, value) -> sum.merge(term, value, Double::sum));
    return new Polynomial(sum);
  }

  private Polynomial times(Polynomial other) {
    Map<Term, Double> product = new HashMap<>();
    coefficients.forEach(
        (a, u) ->
            other.coefficients.forEach(
                (b, v) -> product.merge(new Term(a.x + b.x, a.y + b.y), u * v, Double::sum)));
    return new Polynomial(product);
  }

  boolean isCloseTo(Polynomial other, double relativeError) {
    return coefficients.size() == other.coefficients.size()
        && other.coefficients.entrySet().stream()
            .allMatch(
                each ->
                    Math.abs(coefficients.getOrDefault(each.getKey(), 0.0) / each.getValue() - 1)
                        <= relativeError);
  }
}
