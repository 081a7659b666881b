package io.lathe.internal.inspect;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.ops.ConstantNodes;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A graph's constants, be they initializers or Constant nodes. */
public final class WeightSummary {
  /** Exporters write shapes, axes, indices and masks in these types, and no learned value. */
  private static final Set<DataType> BOOKKEEPING =
      Set.of(DataType.INT64, DataType.BOOL, DataType.STRING);

  private final Map<String, Tensor> constants;
  private final Set<String> counted = new HashSet<>();

  public WeightSummary(Graph graph) {
    constants = new HashMap<>(graph.initializers());
    for (Node node : graph.nodes()) {
      if (node.is("Constant")) {
        ConstantNodes.value(node).ifPresent(value -> constants.put(node.output(), value));
      }
    }
  }

  Optional<Tensor> constant(String value) {
    return Optional.ofNullable(constants.get(value));
  }

  /** Returns the parameters that a node is the first to read, so that tied ones count once. */
  public List<Tensor> claim(Node node) {
    return Subgraphs.reads(node).stream()
        .filter(counted::add)
        .flatMap(value -> constant(value).stream())
        .filter(tensor -> !BOOKKEEPING.contains(tensor.dataType()) && tensor.shape().rank() > 0)
        .toList();
  }
}
