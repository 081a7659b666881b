package io.lathe.internal.numerics.layers;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphIndex;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Opaque;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Cuts out of a model the part that computes some values from others. */
final class LayerSlicer {
  private final OnnxModel model;
  private final GraphIndex index;

  LayerSlicer(OnnxModel model) {
    this.model = model;
    this.index = new GraphIndex(model.graph().nodes());
  }

  /** Returns a model of the wanted values, whose inputs are the known ones that it reads. */
  OnnxModel slice(List<String> wanted, Map<String, DataType> known) {
    Graph graph = model.graph();
    List<Node> nodes = index.upstream(wanted, known.keySet());
    Set<String> read = new LinkedHashSet<>(wanted);
    nodes.forEach(node -> read.addAll(Subgraphs.reads(node)));
    nodes.forEach(node -> node.outputs().forEach(read::remove));

    Map<String, TensorType> inputs = new LinkedHashMap<>();
    Map<String, Tensor> constants = new LinkedHashMap<>();
    for (String value : read) {
      DataType type = known.get(value);
      Tensor constant = graph.initializers().get(value);
      if (type != null) {
        inputs.put(value, new TensorType(type, Optional.empty()));
      } else if (constant != null) {
        constants.put(value, constant);
      }
    }
    Map<String, Opaque> containers = new HashMap<>(graph.otherTypes());
    containers.keySet().retainAll(wanted);
    List<String> names = List.copyOf(inputs.keySet());
    Graph part = new Graph("layer", names, wanted, nodes, constants, inputs, containers);
    // Before IR 4, each initializer had to be an input too.
    return new OnnxModel(Math.max(model.irVersion(), 4), model.opsets(), part, model.rest());
  }
}
