package io.lathe.internal.numerics.layers;

import io.lathe.internal.graph.Node;
import io.lathe.internal.numerics.format.Lanes;
import io.lathe.tensor.Shape;
import java.util.Set;

/** The operators that sum products of two operands, and the axes along which they sum. */
final class Products {
  private static final Set<String> OPS = Set.of("MatMul", "Gemm", "Conv", "ConvTranspose");

  private Products() {}

  static boolean isProduct(Node node) {
    return node.domain().isEmpty() && OPS.contains(node.op());
  }

  /** Returns the reduction axis of operand 0 or 1: for a convolution, one group's channels. */
  static Lanes reduction(Node node, int operand, Shape shape) {
    int groups = (int) node.intAttribute("group", 1);
    return switch (node.op()) {
      case "MatMul" -> Lanes.along(shape, operand == 0 || shape.rank() == 1 ? -1 : -2);
      case "Gemm" -> {
        boolean transposed = node.intAttribute(operand == 0 ? "transA" : "transB", 0) != 0;
        yield Lanes.along(shape, transposed ? operand : 1 - operand);
      }
      case "Conv" -> Lanes.along(shape, 1).grouped(operand == 0 ? groups : 1);
      default -> Lanes.along(shape, 1 - operand).grouped(groups);
    };
  }
}
