package io.lathe.internal.workload;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.seed.Roles;
import io.lathe.tensor.Shape;
import io.lathe.tensor.TensorType;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Finds how long a sequence a model can take, from its table of positions. */
final class Sequences {
  /** Shorter tables hold something else, such as token types or the sizes of a shape. */
  private static final long SHORTEST_TABLE = 8;

  /** RoBERTa and BART number their positions from 2. */
  private static final long OFFSET = 2;

  private Sequences() {}

  static long longest(Graph graph) {
    Set<String> variable = new HashSet<>(graph.inputs());
    // The values that number positions, each with the number from which it may start.
    Map<String, Long> starts = new HashMap<>();
    graph.inputs().stream()
        .filter(name -> name.toLowerCase(Locale.ROOT).contains("position"))
        .forEach(name -> starts.put(name, 0L));
    long longest = Long.MAX_VALUE;
    for (Node node : graph.nodes()) {
      if (node.inputs().stream().noneMatch(variable::contains) || node.outputs().isEmpty()) {
        continue;
      }
      node.outputs().stream().filter(name -> !name.isEmpty()).forEach(variable::add);
      String first = node.inputs().getFirst();
      Optional<Shape> table =
          graph.type(first).flatMap(TensorType::shape).filter(_ -> !variable.contains(first));
      long rows = 0;
      if (node.is("Slice") && table.isPresent()) {
        rows = slicedAxis(table.get());
        starts.put(node.output(), 0L);
      } else if (node.is("Gather") && table.filter(shape -> shape.rank() == 2).isPresent()) {
        Long start = starts.get(node.input(1));
        rows = start == null ? 0 : table.get().dim(0) - start;
      } else if (node.op().equals("EmbedLayerNormalization") && node.hasInput(3)) {
        rows = graph.constant(node.input(3)).map(positions -> positions.shape().dim(0)).orElse(0L);
      } else if (node.is("Range") || node.is("CumSum")) {
        starts.put(node.output(), node.is("Range") ? 0 : OFFSET);
      } else if (Roles.CARRIERS.contains(node.op()) && starts.containsKey(first)) {
        starts.put(node.output(), starts.get(first));
      } else if ((node.is("Add") || node.is("Mul"))
          && node.inputs().stream().anyMatch(starts::containsKey)) {
        starts.put(node.output(), OFFSET);
      }
      longest = rows >= SHORTEST_TABLE ? Math.min(longest, rows) : longest;
    }
    return longest;
  }

  /** Positions lie along a table's first axis that is longer than 1. */
  private static long slicedAxis(Shape table) {
    return Arrays.stream(table.toArray()).filter(size -> size > 1).findFirst().orElse(0);
  }
}
