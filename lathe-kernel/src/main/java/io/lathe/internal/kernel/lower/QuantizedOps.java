package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.List;
import java.util.Optional;

/** The operators by which a model that arrives quantized rounds its activations. */
final class QuantizedOps {
  private QuantizedOps() {}

  static Optional<String> quantizeRefusal(SizedGraph graph, Node node) {
    ElementType type = graph.type(node.output());
    return Support.when(
            type.isFloat()
                || type.bytes() > 2
                || graph.type(node.input(0)) != ElementType.F32
                || graph.type(node.input(1)) != ElementType.F32
                || node.intAttribute("precision", 0) != 0,
            "only float32 to integers of 8 or 16 bits is implemented")
        .or(() -> scalesRefusal(graph, node));
  }

  static Optional<String> scalesRefusal(SizedGraph graph, Node node) {
    return Support.when(
        node.inputs().stream()
            .skip(1)
            .anyMatch(in -> !in.isEmpty() && !fits(graph, node, graph.dims(in))),
        "its scales are not known to fit its input");
  }

  private static boolean fits(SizedGraph graph, Node node, Dims scales) {
    long block = node.intAttribute("block_size", 0);
    if (block == 0) {
      return scales.rank() <= 1;
    }
    Dims input = graph.dims(node.input(0));
    return block > 1
        && input.rank() > 0
        && scales.equals(input.with(axis(node, input), input.dim(axis(node, input)).ceilDiv(block)))
        && !scales.equals(input);
  }

  private static int axis(Node node, Dims input) {
    return Math.floorMod(node.intAttribute("axis", 1), input.rank());
  }

  /** {@code saturate(round(x / scale) + zero)} */
  static int quantize(Node node, FormulaBuilder f) {
    ElementType type = f.graph().type(node.output());
    int value = f.apply("round", f.apply("div", f.value(node.input(0)), parameter(node, 1, f)));
    if (node.hasInput(2)) {
      value = f.apply("add", value, parameter(node, 2, f));
    }

    value =
        f.apply(
            "min",
            f.apply("max", value, f.real((float) type.lowest())),
            f.real((float) type.highest()));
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

  /**
   * Returns a scale or zero point as a float: one for all, for each position of an axis, or for
   * each block.
   */
  private static int parameter(Node node, int index, FormulaBuilder f) {
    View given = f.view(node.input(index));
    Dims input = f.graph().dims(node.input(0));
    long block = node.intAttribute("block_size", 0);
    if (block != 0) {
      List<Expr> at = Expr.axes(0, input.rank());
      at.set(axis(node, input), Expr.at(axis(node, input)).quotient(Size.of(block)));
      return f.term(Expr.read(given, at).toFloat());
    }
    // Even a single one is read from memory, or no two layers would share a task.
    return f.apply(
        "same",
        given.dims().size().is(1)
            ? f.load(given.reshape(Dims.of()).orElseThrow())
            : f.along(axis(node, input), given));
  }
}
