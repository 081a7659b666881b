package io.lathe.internal.mobile;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphIndex;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;

/**
 * Lets QuantizeLinear read past a Relu or Clip whose work its saturation does anyway. Accelerators
 * find a quantized layer by the QuantizeLinear straight after it.
 *
 * <pre>
 * QuantizeLinear(Relu(x), scale, 0)   →   QuantizeLinear(x, scale, 0)
 * </pre>
 */
final class RemoveSaturatedClamp {
  private RemoveSaturatedClamp() {}

  static OnnxModel from(OnnxModel model) {
    Graph graph = model.graph();
    GraphIndex index = new GraphIndex(graph.nodes());
    List<Node> nodes = new ArrayList<>();
    for (Node node : graph.nodes()) {
      Node clamp =
          node.is("QuantizeLinear")
              ? index.producer(node.input(0)).filter(RemoveSaturatedClamp::isClamp).orElse(null)
              : null;
      List<String> inputs = new ArrayList<>(node.inputs());
      if (clamp != null && saturates(node, clamp, graph)) {
        inputs.set(0, clamp.input(0));
      }
      nodes.add(node.withInputs(inputs));
    }
    // This drops the clamps that nothing reads any more, and their bounds.
    return Rewriter.apply(model.withGraph(graph.withNodes(nodes)), List.of(), true).model();
  }

  private static boolean isClamp(Node node) {
    return node.is("Relu") || (node.is("Clip") && node.attributes().isEmpty());
  }

  private static boolean saturates(Node quantize, Node clamp, Graph graph) {
    Tensor zero = quantize.hasInput(2) ? graph.constant(quantize.input(2)).orElse(null) : null;
    if (zero == null || zero.dataType() != DataType.UINT8 || zero.shape().size() != 1) {
      return false;
    }
    float scale = scalar(quantize, 1, Float.NaN, graph);
    float low = clamp.is("Relu") ? 0 : scalar(clamp, 1, Float.NEGATIVE_INFINITY, graph);
    float high = scalar(clamp, 2, Float.POSITIVE_INFINITY, graph);
    return Math.rint(low / scale) + zero.getDouble(0) <= 0
        && Math.rint(high / scale) + zero.getDouble(0) >= 255;
  }

  /** Returns NaN, which meets no condition, for an operand that is not one constant number. */
  private static float scalar(Node node, int operand, float omitted, Graph graph) {
    return node.hasInput(operand)
        ? graph
            .constant(node.input(operand))
            .filter(tensor -> tensor.shape().size() == 1)
            .map(tensor -> (float) tensor.getDouble(0))
            .orElse(Float.NaN)
        : omitted;
  }
}
