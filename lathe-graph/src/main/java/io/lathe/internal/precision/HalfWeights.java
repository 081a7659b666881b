package io.lathe.internal.precision;

import static io.lathe.tensor.DataType.FLOAT32;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Names;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Stores weights in FP16 and leaves all arithmetic in FP32. Which FP16 kernels ONNX Runtime has
 * depends on the CPU and the release, so only this form can be bound to kernels ahead of time.
 */
public final class HalfWeights {
  /** A smaller weight saves less than its Cast takes. */
  private static final long SMALLEST = 256;

  private HalfWeights() {}

  /** Halves the weights of a typed FP32 model that only the nodes {@code half} read. */
  public static OnnxModel of(OnnxModel model, Set<String> half) {
    Graph graph = model.graph();
    Set<String> exact = new HashSet<>(graph.outputs());
    for (Node node : graph.nodes()) {
      exact.addAll(Subgraphs.captures(node));
      for (int i = 0; i < node.inputs().size(); i++) {
        if (!half.contains(node.name()) || !OperatorKind.isData(node, i)) {
          exact.add(node.inputs().get(i));
        }
      }
    }
    Names names = new Names(graph);
    Map<String, Tensor> initializers = new LinkedHashMap<>(graph.initializers());
    Map<String, TensorType> types = new LinkedHashMap<>(graph.types());
    Map<String, String> halves = new HashMap<>();
    for (String name : graph.initializers().keySet()) {
      graph
          .constant(name)
          .filter(w -> w.dataType() == FLOAT32 && w.shape().size() >= SMALLEST)
          .filter(_ -> !exact.contains(name))
          .ifPresent(
              weight -> {
                String stored = names.fresh(name + "_fp16");
                halves.put(name, stored);
                initializers.remove(name);
                types.remove(name);
                initializers.put(stored, Conversion.toHalf(weight));
              });
    }
    List<Node> nodes = new ArrayList<>();
    Set<String> widened = new HashSet<>();
    for (Node node : graph.nodes()) {
      String table = node.is("Gather") ? halves.get(node.input(0)) : null;
      if (table != null) {
        // Only the rows that are looked up are widened.
        String rows = names.fresh(node.output() + "_fp16");
        nodes.add(node.withInputs(List.of(table, node.input(1))).withOutputs(List.of(rows)));
        nodes.add(widen(rows, node.output(), names));
        continue;
      }
      for (String value : node.inputs()) {
        String stored = halves.get(value);
        if (stored != null && widened.add(value)) {
          nodes.add(widen(stored, value, names));
        }
      }
      nodes.add(node);
    }
    return model.withGraph(
        graph.withNodes(nodes).withInputs(graph.inputs(), initializers).withTypes(types));
  }

  private static Node widen(String from, String to, Names names) {
    Map<String, Attribute> type = Map.of("to", new Attribute.Int(FLOAT32.onnxCode()));
    return new Node(names.fresh(to + "_cast"), "", "Cast", List.of(from), List.of(to), type);
  }
}
