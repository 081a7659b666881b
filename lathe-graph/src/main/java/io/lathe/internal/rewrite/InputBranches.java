package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Names;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The If nodes of a model whose conditions follow from single numbers among its inputs, such as a
 * flag or a sampling rate. The host can work these out before a call starts.
 *
 * @param ifs the names of those nodes
 * @param conditions a model of those inputs that gives their conditions
 */
public record InputBranches(OnnxModel model, List<String> ifs, OnnxModel conditions) {
  /** Returns nothing if the model has no such node. */
  public static Optional<InputBranches> of(OnnxModel model) {
    Graph graph = model.graph();
    List<Node> ifs =
        graph.nodes().stream()
            .filter(node -> node.is("If") && isSetting(source(graph, List.of(node))))
            .toList();
    if (ifs.isEmpty()) {
      return Optional.empty();
    }
    List<String> names = ifs.stream().map(Node::name).toList();
    return Optional.of(new InputBranches(model, names, model.withGraph(source(graph, ifs))));
  }

  private static Graph source(Graph graph, List<Node> ifs) {
    return Subgraphs.pruned(
        graph.withOutputs(ifs.stream().map(node -> node.input(0)).distinct().toList()));
  }

  private static boolean isSetting(Graph source) {
    return !source.inputs().isEmpty()
        && source.nodes().stream().allMatch(Computation::isPure)
        && source.inputs().stream()
            .allMatch(
                input ->
                    !source.initializers().containsKey(input)
                        && source
                            .type(input)
                            .flatMap(TensorType::shape)
                            .filter(shape -> shape.size() == 1)
                            .isPresent());
  }

  /** Returns the model with constants for the {@link #conditions}, which rewriting then folds. */
  public OnnxModel taking(List<Boolean> outcomes) {
    Graph graph = model.graph();
    Names names = new Names(graph);
    Map<String, Tensor> constants = new LinkedHashMap<>(graph.initializers());
    List<Node> nodes = new ArrayList<>();
    for (Node node : graph.nodes()) {
      if (ifs.contains(node.name())) {
        boolean outcome = outcomes.get(conditions.graph().outputs().indexOf(node.input(0)));
        String constant = names.fresh(node.name() + "_taken");
        constants.put(constant, Integers.tensor(DataType.BOOL, Shape.of(), _ -> outcome ? 1 : 0));
        nodes.add(node.withInputs(List.of(constant)));
      } else {
        nodes.add(node);
      }
    }
    return model.withGraph(graph.withNodes(nodes).withInputs(graph.inputs(), constants));
  }
}
