package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Decides which values may be stored in FP16: the activations that layers produce, and what is made
 * from them. Masks, positions and statistics, and whatever is only on its way into a softmax or a
 * reduction, can lie far outside FP16's range, and stay in FP32.
 */
final class Ranges {
  private static final Set<String> STATISTICS =
      Set.of("LogSoftmax", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceSum", "Softmax");

  private static final int ATTENTION_BIAS = 3;

  private Ranges() {}

  static Set<String> narrowValues(StaticGraph graph) {
    List<Node> nodes = graph.graph().nodes();
    Set<String> wide = new HashSet<>();
    for (Node node : nodes.reversed()) {
      for (String value : node.outputs()) {
        List<Node> readers = graph.consumers(value);
        if (passesOn(graph, node)
            && !readers.isEmpty()
            && (readers.stream()
                    .allMatch(
                        reader -> isStatistic(graph, reader) || wide.contains(reader.output()))
                || readers.stream().anyMatch(reader -> isBias(reader, value)))) {
          wide.add(value);
        }
      }
    }
    Set<String> narrow = new HashSet<>();
    for (Node node : nodes) {
      boolean isNarrow =
          passesOn(graph, node)
              ? node.inputs().stream().anyMatch(narrow::contains)
              : !isStatistic(graph, node);
      node.outputs().stream()
          .filter(value -> isNarrow && !wide.contains(value))
          .forEach(narrow::add);
    }
    return narrow;
  }

  private static boolean passesOn(StaticGraph graph, Node node) {
    return ElementwiseOps.covers(node) || Movements.covers(graph, node);
  }

  /** A mean over an image's pixels is how some exporters write a pool. */
  private static boolean isStatistic(StaticGraph graph, Node node) {
    return STATISTICS.contains(node.op())
        && !(node.is("ReduceMean") && Reductions.reducedAxes(graph, node).equals(List.of(2, 3)));
  }

  private static boolean isBias(Node reader, String value) {
    return reader.op().equals("Attention") && reader.inputs().indexOf(value) == ATTENTION_BIAS;
  }
}
