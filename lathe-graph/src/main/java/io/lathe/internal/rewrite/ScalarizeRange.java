package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Node;
import io.lathe.tensor.Shape;
import java.util.List;

/**
 * Makes scalars of a Range's constant operands. Runtimes accept a computed vector of one element
 * there, but refuse the model once folding has made that vector a constant.
 *
 * <pre>
 * Range(0, [8], 1)   →   Range(0, 8, 1)
 * </pre>
 */
final class ScalarizeRange implements Rule {
  @Override
  public String name() {
    return "scalarize-range";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    if (!node.is("Range")) {
      return Outcome.NO_MATCH;
    }
    List<String> inputs = node.inputs().stream().map(value -> scalar(value, graph)).toList();
    if (inputs.equals(node.inputs())) {
      return Outcome.NO_MATCH;
    }
    graph.replace(node, List.of(node.withInputs(inputs)));
    return Outcome.APPLIED;
  }

  private static String scalar(String value, GraphEditor graph) {
    return graph
        .constant(value)
        .filter(tensor -> tensor.shape().equals(Shape.of(1)))
        .map(tensor -> graph.addConstant(value + "_scalar", tensor.reshape(Shape.of())))
        .orElse(value);
  }
}
