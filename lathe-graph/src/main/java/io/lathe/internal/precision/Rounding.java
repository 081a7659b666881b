package io.lathe.internal.precision;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Names;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Makes ONNX Runtime's CPU store each FP16 value in FP16, as a GPU does.
 *
 * <p>It has few FP16 kernels, so it runs a chain of FP16 nodes in FP32 from end to end, which hides
 * both overflow and rounding. Identity does have one. A lone Identity would be widened along with
 * its neighbours, so each value goes through two.
 */
public final class Rounding {
  private Rounding() {}

  public static OnnxModel enforced(OnnxModel model) {
    Graph graph = model.graph();
    Names names = new Names(graph);
    List<Node> nodes = new ArrayList<>();
    for (Node node : graph.nodes()) {
      List<String> outputs = new ArrayList<>(node.outputs());
      List<Node> copies = new ArrayList<>();
      for (int i = 0; i < outputs.size(); i++) {
        String value = outputs.get(i);
        if (graph.type(value).filter(type -> type.dataType() == DataType.FLOAT16).isPresent()) {
          outputs.set(i, names.fresh(value + "_raw"));
          String stored = names.fresh(value + "_stored");
          copies.add(copy(names, outputs.get(i), stored));
          copies.add(copy(names, stored, value));
        }
      }
      nodes.add(node.withOutputs(outputs));
      nodes.addAll(copies);
    }
    return model.withGraph(graph.withNodes(nodes));
  }

  private static Node copy(Names names, String from, String to) {
    return new Node(
        names.fresh(to + "_copy"), "", "Identity", List.of(from), List.of(to), Map.of());
  }
}
