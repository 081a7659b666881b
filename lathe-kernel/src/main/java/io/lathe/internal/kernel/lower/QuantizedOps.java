package io.lathe.internal.kernel.lower;

import static io.lathe.internal.kernel.lower.StaticGraph.unsupported;

import io.lathe.internal.graph.Node;
import io.lathe.tensor.Shape;
import java.util.Arrays;

/** The operators by which a model that arrives quantized rounds its activations. */
final class QuantizedOps {
  private QuantizedOps() {}

  /** {@code saturate(round(x / scale) + zero)} */
  static int quantize(Node node, FormulaBuilder f) {
    ElementType type = f.graph().type(node.output());
    if ((type != ElementType.I8 && type != ElementType.U8)
        || f.graph().type(node.input(0)) != ElementType.F32
        || f.graph().type(node.input(1)) != ElementType.F32
        || node.intAttribute("precision", 0) != 0) {
      throw unsupported(node, "only float32 to int8 or uint8 is implemented");
    }
    int value = f.apply("round", f.apply("div", f.value(node.input(0)), parameter(node, 1, f)));
    if (node.hasInput(2)) {
      value = f.apply("add", value, parameter(node, 2, f));
    }
    float lowest = type == ElementType.I8 ? -128 : 0;
    value = f.apply("min", f.apply("max", value, f.real(lowest)), f.real(lowest + 255));
    return f.apply("same", type, value);
  }

  /** {@code (x - zero) * scale} */
  static int dequantize(Node node, FormulaBuilder f) {
    int value = f.apply("same", f.value(node.input(0)));
    if (node.hasInput(2)) {
      value = f.apply("sub", value, parameter(node, 2, f));
    }
    return f.apply("mul", value, parameter(node, 1, f));
  }

  /** Returns a scale or zero point as a float: one for all, or one for each position of an axis. */
  private static int parameter(Node node, int index, FormulaBuilder f) {
    Shape shape = f.graph().shape(node.input(index));
    if (node.intAttribute("block_size", 0) != 0 || shape.rank() > 1) {
      throw unsupported(node, "its scales are by block");
    }
    int rank = f.graph().shape(node.input(0)).rank();
    long[] dims =
        new long[shape.size() == 1 ? 0 : rank - Math.floorMod(node.intAttribute("axis", 1), rank)];
    Arrays.setAll(dims, axis -> axis == 0 ? shape.size() : 1);
    // Even a single one is read from memory, or no two layers would share a task.
    return f.apply("same", f.load(f.view(node.input(index)).reshape(Shape.of(dims)).orElseThrow()));
  }
}
