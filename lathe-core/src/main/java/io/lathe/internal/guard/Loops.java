package io.lathe.internal.guard;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.onnx.LocalFunctions;
import io.lathe.model.Model;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The one operator that may never end. */
public final class Loops {
  private static final String LOOP = "Loop";

  private Loops() {}

  public static boolean anyIn(OnnxModel model) {
    return Subgraphs.anyNode(model.graph(), node -> node.is(LOOP))
        || LocalFunctions.operators(model).contains(LOOP);
  }

  /**
   * Returns the model with a node in each loop that has none, or itself if all have one. A runtime
   * looks whether it should stop only before a node.
   */
  public static Model stoppable(Model model) {
    OnnxModel given = model.onnx();
    OnnxModel flat =
        LocalFunctions.operators(given).contains(LOOP) ? LocalFunctions.inline(given) : given;
    return Subgraphs.anyNode(flat.graph(), Loops::isEmpty)
        ? Model.of(flat.withGraph(fill(flat.graph())))
        : model;
  }

  private static boolean isEmpty(Node loop) {
    return loop.is(LOOP)
        && Subgraphs.of(loop).stream()
            .anyMatch(
                body ->
                    !body.outputs().isEmpty()
                        && body.nodes().stream().allMatch(node -> node.is("Constant")));
  }

  private static Graph fill(Graph graph) {
    return graph.withNodes(
        graph.nodes().stream()
            .map(node -> Subgraphs.map(node, isEmpty(node) ? Loops::copyCondition : Loops::fill))
            .toList());
  }

  private static Graph copyCondition(Graph body) {
    String condition = body.outputs().getFirst();
    String copy = "lathe.copy." + condition;
    List<Node> nodes = new ArrayList<>(body.nodes());
    nodes.add(new Node(copy, "", "Identity", List.of(condition), List.of(copy), Map.of()));
    List<String> outputs = new ArrayList<>(body.outputs());
    outputs.set(0, copy);
    return body.withNodes(nodes).withOutputs(outputs);
  }
}
