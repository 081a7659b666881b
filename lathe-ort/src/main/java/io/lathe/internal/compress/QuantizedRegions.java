package io.lathe.internal.compress;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphIndex;
import io.lathe.internal.graph.Node;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Which nodes work on bytes, given the quantized layers. A convolution stores its result as bytes.
 * So does a sum, a pool or the like that reads only such results and leads to another quantized
 * layer, so that a run of layers never goes back to floats. A product's result stays in float32.
 */
final class QuantizedRegions {
  /** These pick or move elements, so the result keeps the grid of the first input. */
  private static final Set<String> MOVING = Set.of("MaxPool", "Reshape", "Transpose");

  private static final Set<String> COMPUTING =
      Set.of("Add", "Mul", "Concat", "AveragePool", "GlobalAveragePool", "Sigmoid", "LeakyRelu");

  private final Graph graph;
  private final GraphIndex index;
  private final Map<String, List<String>> operands = new HashMap<>();

  /** Each value that is stored as bytes, and the value whose grid it has. */
  private final Map<String, String> stored = new LinkedHashMap<>();

  /** Takes the values for which there is a grid as {@code usable}. */
  QuantizedRegions(Graph graph, Set<String> layers, Predicate<String> usable) {
    this.graph = graph;
    this.index = new GraphIndex(graph.nodes());
    Set<String> wanted = new HashSet<>();
    for (Node node : graph.nodes().reversed()) {
      if (layers.contains(node.name())) {
        wanted.add(node.input(0));
      } else if (follows(node) && wanted.contains(result(node))) {
        wanted.addAll(data(node));
      }
    }
    for (Node node : graph.nodes()) {
      if (layers.contains(node.name())) {
        operands.put(node.name(), List.of(node.input(0)));
        if (node.is("Conv") && usable.test(result(node))) {
          stored.put(result(node), result(node));
        }
      } else if (follows(node)
          && wanted.contains(result(node))
          && usable.test(result(node))
          && data(node).stream().allMatch(stored::containsKey)) {
        operands.put(node.name(), data(node));
        stored.put(result(node), moves(node) ? gridOf(node.input(0)) : result(node));
      }
    }
  }

  /** Returns the inputs that a node reads as bytes. */
  List<String> operands(Node node) {
    return operands.getOrDefault(node.name(), List.of());
  }

  boolean isStored(String value) {
    return stored.containsKey(value);
  }

  /** Returns the value whose range decides this one's grid. */
  String gridOf(String value) {
    return stored.getOrDefault(value, value);
  }

  /** Returns every value that is quantized. */
  Set<String> values() {
    Set<String> values = new LinkedHashSet<>(stored.keySet());
    graph.nodes().forEach(node -> values.addAll(operands(node)));
    return values;
  }

  static boolean moves(Node node) {
    return node.domain().isEmpty() && MOVING.contains(node.op());
  }

  private static boolean follows(Node node) {
    return node.outputs().size() == 1
        && (moves(node) || (node.domain().isEmpty() && COMPUTING.contains(node.op())));
  }

  private static List<String> data(Node node) {
    return moves(node) ? List.of(node.input(0)) : node.inputs();
  }

  /** Returns a node's output after any ReLU or Clip, which saturation then does for nothing. */
  private String result(Node node) {
    List<Node> next = index.readers(node.output());
    boolean clamped =
        index.useCount(node.output()) == 1
            && !moves(node)
            && !graph.outputs().contains(node.output())
            && (next.getFirst().is("Relu") || next.getFirst().is("Clip"))
            && next.getFirst().input(0).equals(node.output());
    return clamped ? next.getFirst().output() : node.output();
  }
}
