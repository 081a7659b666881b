package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.SizesNodes;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Replaces arithmetic on open sizes by its result.
 *
 * <pre>
 * Gather(Shape(x: [batch, 8]), 1)          →   initializer 8
 * Mul(Shape(x: [batch, 8]), [12, 1])       →   Sizes[12*batch, 8]()
 * </pre>
 */
final class FoldSizes implements Rule {
  @Override
  public String name() {
    return "fold-sizes";
  }

  static boolean isCastToInt32(Node node) {
    return node.is("Cast") && node.intAttribute("to", 0) == DataType.INT32.onnxCode();
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    if (!node.outputs().stream().allMatch(value -> isFoldable(value, graph))
        || isDone(node, graph)) {
      return Outcome.NO_MATCH;
    }
    List<Node> nodes = new ArrayList<>();
    for (String output : node.outputs()) {
      List<Size> values = graph.computedSizes(output).orElseThrow();
      DataType type = graph.type(output).orElseThrow().dataType();
      Shape shape = graph.shape(output).orElseThrow();
      String name = nodes.isEmpty() ? node.name() : graph.freshName(node.name());
      if (values.stream().allMatch(Size::isFixed)) {
        String constant =
            graph.addConstant(output, Integers.tensor(type, shape, i -> values.get(i).value()));
        nodes.add(new Node(name, "", "Identity", List.of(constant), List.of(output), Map.of()));
      } else if (type == DataType.INT64) {
        nodes.add(SizesNodes.of(name, output, values, shape.rank() == 0));
      } else {
        String wide = graph.freshName(output);
        Map<String, Attribute> to = Map.of("to", new Attribute.Int(type.onnxCode()));
        nodes.add(SizesNodes.of(wide, wide, values, shape.rank() == 0));
        nodes.add(new Node(name, "", "Cast", List.of(wide), List.of(output), to));
      }
    }
    graph.replace(node, nodes);
    return Outcome.APPLIED;
  }

  private static boolean isFoldable(String value, GraphEditor graph) {
    return graph
        .computedSizes(value)
        .filter(
            all ->
                all.stream().allMatch(Size::isFixed)
                    || graph.shape(value).orElseThrow().rank() <= 1)
        .isPresent();
  }

  /** Whether a node is one that this rule would write. */
  private static boolean isDone(Node node, GraphEditor graph) {
    List<Size> values = graph.computedSizes(node.output()).orElseThrow();
    if (values.stream().allMatch(Size::isFixed)) {
      return node.is("Identity") && graph.constant(node.input(0)).isPresent();
    }
    return SizesNodes.is(node)
        ? SizesNodes.values(node).equals(values)
        : isCastToInt32(node) && graph.producer(node.input(0)).filter(SizesNodes::is).isPresent();
  }
}
