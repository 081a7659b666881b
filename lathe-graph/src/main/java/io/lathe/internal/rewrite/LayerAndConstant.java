package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Node;
import io.lathe.tensor.Tensor;
import java.util.Optional;

/**
 * The operands of an element-wise node that combines a layer's output with a constant.
 *
 * @param layerFirst whether the layer's output is the left operand
 */
record LayerAndConstant(LinearLayer layer, Tensor constant, boolean layerFirst) {
  static final Outcome NOT_PER_CHANNEL =
      Outcome.declined("the constant is not one value per output channel");

  static Optional<LayerAndConstant> of(Node node, GraphEditor graph) {
    return match(node, 0, graph).or(() -> match(node, 1, graph));
  }

  private static Optional<LayerAndConstant> match(Node node, int side, GraphEditor graph) {
    return graph
        .constant(node.input(1 - side))
        .flatMap(
            constant ->
                LinearLayer.producing(node.input(side), graph)
                    .map(layer -> new LayerAndConstant(layer, constant, side == 0)));
  }

  Optional<double[]> perChannel() {
    return layer.perChannel(constant);
  }
}
