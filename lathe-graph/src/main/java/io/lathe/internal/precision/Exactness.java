package io.lathe.internal.precision;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Finds the values whose digits matter: those that feed a shape, a periodic function, a logarithm,
 * an index, a sampling grid or a comparison, where a relative error of 1e-3 can change everything.
 *
 * <p>If such a value is a few products from the model's inputs, as an angle is from a position, all
 * that it is made from is exact. One that comes out of a deep network carries that network's
 * rounding anyway, and is exact from the last product on.
 */
final class Exactness {
  /** The most products in a row that stay wide for the sake of what follows them. */
  private static final int MAX_DEPTH = 3;

  private static final Set<String> BRITTLE =
      OperatorKind.names(
          "Sin Cos Tan Mod Log Log1p Floor Ceil Round Sign Equal Less LessOrEqual Greater"
              + " GreaterOrEqual ArgMax ArgMin Hardmax TopK NonZero Unique NonMaxSuppression"
              + " AffineGrid");

  /** The operand that holds an operator's coordinates. */
  private static final Map<String, Integer> COORDINATES =
      Map.of("GridSample", 1, "RoiAlign", 1, "MaxRoiPool", 1, "DeformConv", 2);

  private final Graph graph;
  private final Map<String, Integer> depths = new HashMap<>();

  /** Values that are exact together with all that they are made from. */
  private final Set<String> throughout = new HashSet<>();

  private final Set<String> sinceLastProduct = new HashSet<>();

  Exactness(Graph graph) {
    this.graph = graph;
    for (Node node : graph.nodes()) {
      int before = Subgraphs.reads(node).stream().mapToInt(this::depth).max().orElse(0);
      int depth =
          OperatorKind.readsShapeOnly(node) ? 0 : before + (OperatorKind.multiplies(node) ? 1 : 0);
      node.outputs().forEach(value -> depths.put(value, depth));
    }
    graph.nodes().reversed().forEach(this::traceBack);
  }

  /** Returns the most products that lie between an input and the value. */
  int depth(String value) {
    return depths.getOrDefault(value, 0);
  }

  boolean isExact(String value) {
    return throughout.contains(value) || sinceLastProduct.contains(value);
  }

  /** Whether the node's operands must not be rounded. */
  boolean isExact(Node node) {
    return node.outputs().stream()
        .anyMatch(OperatorKind.multiplies(node) ? throughout::contains : this::isExact);
  }

  private void traceBack(Node node) {
    if (OperatorKind.readsShapeOnly(node)) {
      return;
    }
    if (node.outputs().stream().anyMatch(throughout::contains)) {
      throughout.addAll(Subgraphs.reads(node));
    } else if (isExact(node) && OperatorKind.of(node) != OperatorKind.NORM) {
      sinceLastProduct.addAll(Subgraphs.reads(node));
    }
    List<String> inputs = node.inputs();
    for (int i = 0; i < inputs.size(); i++) {
      String value = inputs.get(i);
      if (OperatorKind.steers(node, i) || (isBrittle(node, i) && depth(value) <= MAX_DEPTH)) {
        throughout.add(value);
      } else if (isBrittle(node, i) || node.is("QuantizeLinear")) {
        sinceLastProduct.add(value);
      }
    }
    throughout.remove("");
    sinceLastProduct.remove("");
  }

  private boolean isBrittle(Node node, int operand) {
    boolean toInteger =
        node.is("Cast")
            && graph.type(node.output()).filter(type -> !type.dataType().isFloat()).isPresent();
    return toInteger
        || BRITTLE.contains(node.op())
        || COORDINATES.getOrDefault(node.op(), -1) == operand;
  }
}
