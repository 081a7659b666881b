package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Node;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;

/**
 * Turns the product of two matrices plus a constant per column into one Gemm.
 *
 * <pre>
 * MatMul(A: [M, K], B: [K, N]) + c: [N]   →   Gemm(A, B, c)
 * </pre>
 */
final class FuseMatMulAdd implements Rule {
  @Override
  public String name() {
    return "fuse-matmul-add";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    if (!node.is("Add")) {
      return Outcome.NO_MATCH;
    }
    int side = graph.constant(node.input(0)).isPresent() ? 1 : 0;
    Tensor bias = graph.constant(node.input(1 - side)).orElse(null);
    Node product = graph.producer(node.input(side)).filter(p -> p.is("MatMul")).orElse(null);
    if (bias == null
        || product == null
        || !Floats.isFoldable(bias.dataType())
        || !product.inputs().stream().allMatch(operand -> isMatrix(operand, graph))) {
      return Outcome.NO_MATCH;
    }
    if (graph.isShared(product.output())) {
      return Outcome.declined("the output of " + product + " is also used elsewhere");
    }
    if (graph.producer(product.input(1)).filter(p -> p.is("DequantizeLinear")).isPresent()) {
      return Outcome.declined("the weights of " + product + " are quantized");
    }
    Shape shape = bias.shape();
    Dim columns = graph.dims(product.input(1)).orElseThrow().getLast();
    if (shape.rank() > 2
        || (shape.size() != 1
            && (shape.dim(-1) != shape.size() || !columns.equals(new Dim.Fixed(shape.size()))))) {
      return LayerAndConstant.NOT_PER_CHANNEL;
    }
    List<String> inputs = List.of(product.input(0), product.input(1), node.input(1 - side));
    graph.fuse(product, node, new Node(product.name(), "", "Gemm", inputs, List.of(), Map.of()));
    return Outcome.APPLIED;
  }

  private static boolean isMatrix(String value, GraphEditor graph) {
    return graph.dims(value).filter(dims -> dims.size() == 2).isPresent();
  }
}
