package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Dims;
import java.util.Optional;

/** The operators by which a model that arrives quantized rounds its activations. */
final class QuantizedOps {
  private QuantizedOps() {}

  static Optional<String> quantizeRefusal(StaticGraph graph, Node node) {
    ElementType type = graph.type(node.output());
    return Support.when(
            (type != ElementType.I8 && type != ElementType.U8)
                || graph.type(node.input(0)) != ElementType.F32
                || graph.type(node.input(1)) != ElementType.F32
                || node.intAttribute("precision", 0) != 0,
            "only float32 to int8 or uint8 is implemented")
        .or(() -> scalesRefusal(graph, node));
  }

  static Optional<String> scalesRefusal(StaticGraph graph, Node node) {
    return Support.when(
        node.intAttribute("block_size", 0) != 0
            || node.inputs().stream()
                .skip(1)
                .anyMatch(in -> !in.isEmpty() && graph.dims(in).rank() > 1),
        "its scales are by block");
  }

  /** {@code saturate(round(x / scale) + zero)} */
  static int quantize(Node node, FormulaBuilder f) {
    ElementType type = f.graph().type(node.output());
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
    View given = f.view(node.input(index));
    int rank = f.graph().dims(node.input(0)).rank();
    // Even a single one is read from memory, or no two layers would share a task.
    return f.apply(
        "same",
        given.dims().size().is(1)
            ? f.load(given.reshape(Dims.of()).orElseThrow())
            : f.along(Math.floorMod(node.intAttribute("axis", 1), rank), given));
  }
}
