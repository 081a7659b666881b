package io.lathe.internal.fuse;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import io.lathe.tensor.DataType;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Recognises GELU, in whatever order its products are taken.
 *
 * <pre>
 * x/2 · (1 + erf(x/√2))                      →   Gelu(x)
 * x/2 · (1 + tanh(√(2/π) (x + 0.044715 x³)))   →   Gelu[approximate = tanh](x)
 * </pre>
 */
final class FuseGelu implements Rule {
  static final double ROOT_HALF = Math.sqrt(0.5);
  static final double LINEAR = Math.sqrt(2 / Math.PI);
  static final double CUBIC = LINEAR * 0.044715;

  private static final Polynomial.Term X = new Polynomial.Term(1, 0);
  private static final Polynomial OUTER =
      new Polynomial(Map.of(X, 0.5, new Polynomial.Term(1, 1), 0.5));
  private static final Polynomial IN_ERF = new Polynomial(Map.of(X, ROOT_HALF));
  private static final Polynomial IN_TANH =
      new Polynomial(Map.of(X, LINEAR, new Polynomial.Term(3, 0), CUBIC));

  @Override
  public String name() {
    return "fuse-gelu";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    if (!Polynomial.isArithmetic(node) || !PatternMatch.isFusable(node.output(), graph)) {
      return Outcome.NO_MATCH;
    }
    // Room for constants that were rounded to the type, or typed with six digits.
    double error = PatternMatch.hasType(node.output(), DataType.FLOAT16, graph) ? 1e-3 : 5e-6;
    Set<String> operands = operands(node, graph);
    for (String value : operands) {
      Node gate = graph.producer(value).filter(n -> n.is("Erf") || n.is("Tanh")).orElse(null);
      if (gate == null) {
        continue;
      }
      Polynomial inner = gate.is("Erf") ? IN_ERF : IN_TANH;
      for (String x : operands) {
        if (PatternMatch.keepsShape(node, x, graph)
            && Polynomial.of(node.output(), x, value, graph)
                .filter(found -> found.isCloseTo(OUTER, error))
                .flatMap(_ -> Polynomial.of(gate.input(0), x, value, graph))
                .filter(found -> found.isCloseTo(inner, error))
                .isPresent()) {
          Attribute form = new Attribute.Text(gate.is("Erf") ? "none" : "tanh");
          Splice splice = new Splice(node, graph);
          return splice.finish(splice.fused("Gelu", Map.of("approximate", form), List.of(x)));
        }
      }
    }
    return Outcome.NO_MATCH;
  }

  /** Returns the values that are at most three steps of arithmetic before a node's result. */
  private static Set<String> operands(Node node, GraphEditor graph) {
    Set<String> values = new LinkedHashSet<>(node.inputs());
    for (int step = 1; step < 3; step++) {
      for (String value : List.copyOf(values)) {
        graph
            .producer(value)
            .filter(Polynomial::isArithmetic)
            .ifPresent(producer -> values.addAll(producer.inputs()));
      }
    }
    return values;
  }
}
