package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.SizesNodes;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.LinkedHashMap;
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

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    if (!node.outputs().stream().allMatch(value -> isFoldable(value, graph))
        || isDone(node, graph)) {
      return Outcome.NO_MATCH;
    }
    Map<String, List<Size>> results = new LinkedHashMap<>();
    node.outputs().forEach(value -> results.put(value, graph.computedSizes(value).orElseThrow()));
    graph.replace(node, nodesFor(node, results, graph));
    return Outcome.APPLIED;
  }

  /** Returns nodes that give each of a node's outputs these elements. */
  static List<Node> nodesFor(Node node, Map<String, List<Size>> results, GraphEditor graph) {
    List<Node> nodes = new ArrayList<>();
    for (Map.Entry<String, List<Size>> result : results.entrySet()) {
      String output = result.getKey();
      List<Size> values = result.getValue();
      DataType type = graph.type(output).orElseThrow().dataType();
      Shape shape = graph.shape(output).orElseThrow();
      String name = nodes.isEmpty() ? node.name() : graph.freshName(node.name());
      if (values.stream().allMatch(Size::isFixed)) {
        String constant =
            graph.addConstant(
                output,
                type.isFloat()
                    ? Floats.tensor(type, shape, i -> (double) values.get((int) i).value())
                    : Integers.tensor(type, shape, i -> values.get(i).value()));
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
    return nodes;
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

  /** Whether a node is one that this rule would write, or is arithmetic on constants alone. */
  private static boolean isDone(Node node, GraphEditor graph) {
    List<Size> values = graph.computedSizes(node.output()).orElseThrow();
    if (values.stream().allMatch(Size::isFixed)) {
      return !node.inputs().isEmpty()
          && node.inputs().stream().allMatch(v -> graph.constant(v).isPresent());
    }
    return SizesNodes.is(node)
        ? SizesNodes.values(node).equals(values)
        : node.is("Cast") && graph.producer(node.input(0)).filter(SizesNodes::is).isPresent();
  }
}
