package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Node;

/**
 * Removes a Dropout, which outside training passes its input on.
 *
 * <pre>
 * d = Dropout(x, ratio); y = Relu(d)   →   y = Relu(x)
 * </pre>
 */
final class RemoveDropout implements Rule {
  private static final int TRAINING_MODE = 2;

  @Override
  public String name() {
    return "remove-dropout";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    if (!node.is("Dropout")) {
      return Outcome.NO_MATCH;
    }
    if (node.hasInput(TRAINING_MODE)
        && graph.constant(node.input(TRAINING_MODE)).filter(Floats::isAllZero).isEmpty()) {
      return Outcome.declined("training_mode may be on");
    }
    if (node.outputs().stream().skip(1).anyMatch(graph::isUsed)) {
      return Outcome.declined("its mask is used");
    }
    return graph.bypass(node, node.input(0));
  }
}
