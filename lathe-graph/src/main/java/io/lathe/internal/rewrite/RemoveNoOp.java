package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Node;
import io.lathe.tensor.Dim;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Removes a node that leaves its input as it is.
 *
 * <pre>
 * Pad(x, zeros)   Reshape(x, x's shape)   Cast(x, x's type)   Concat(x)   →   x
 * </pre>
 */
final class RemoveNoOp implements Rule {
  @Override
  public String name() {
    return "remove-no-op";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    return node.domain().isEmpty() && isNoOp(node, graph)
        ? graph.bypass(node, node.input(0))
        : Outcome.NO_MATCH;
  }

  private static boolean isNoOp(Node node, GraphEditor graph) {
    return switch (node.op()) {
      case "Concat" -> node.inputs().size() == 1;
      case "Pad" -> Padding.amounts(node, graph).filter(Padding::isZero).isPresent();
      case "Cast" ->
          graph
              .type(node.input(0))
              .filter(type -> type.dataType().onnxCode() == node.intAttribute("to", 0))
              .isPresent();
      // The element count is kept, so one open axis follows from the others.
      case "Reshape", "Flatten" -> keepsShape(node, graph, 1);
      case "Expand" -> keepsShape(node, graph, 0);
      default -> false;
    };
  }

  /** Compares sizes only: a symbol's name is a hint, to which no call is held. */
  private static boolean keepsShape(Node node, GraphEditor graph, int openAxes) {
    if (graph.sizes(node.output()).isPresent() && graph.sizes(node.input(0)).isPresent()) {
      return graph.sizes(node.output()).equals(graph.sizes(node.input(0)));
    }
    List<Dim> in = graph.dims(node.input(0)).orElse(null);
    List<Dim> out = graph.dims(node.output()).orElse(null);
    if (in == null || out == null || in.size() != out.size()) {
      return false;
    }
    long open =
        IntStream.range(0, in.size())
            .filter(i -> !(in.get(i) instanceof Dim.Fixed && in.get(i).equals(out.get(i))))
            .count();
    return open == 0 || (open <= openAxes && !in.contains(new Dim.Fixed(0)));
  }
}
