package io.lathe.internal.numerics.layers;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Opaque;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;

/** Cuts out of a model the part that computes some values from others. */
final class Slicer {
  private final OnnxModel model;
  private final Map<String, Integer> producers = new HashMap<>();

  Slicer(OnnxModel model) {
    this.model = model;
    List<Node> nodes = model.graph().nodes();
    for (int i = 0; i < nodes.size(); i++) {
      for (String output : nodes.get(i).outputs()) {
        producers.put(output, i);
      }
    }
  }

  Optional<Node> producer(String value) {
    return Optional.ofNullable(producers.get(value)).map(model.graph().nodes()::get);
  }

  /** Returns, in order, the nodes that lead from known values and constants to the wanted ones. */
  List<Node> nodes(Collection<String> wanted, Set<String> known) {
    SortedSet<Integer> found = new TreeSet<>();
    Deque<String> open = new ArrayDeque<>(wanted);
    while (!open.isEmpty()) {
      String value = open.pop();
      Integer producer = producers.get(value);
      if (producer != null && !known.contains(value) && found.add(producer)) {
        open.addAll(Subgraphs.reads(model.graph().nodes().get(producer)));
      }
    }
    return found.stream().map(model.graph().nodes()::get).toList();
  }

  /** Returns those nodes as a model, whose inputs are the known values that they read. */
  OnnxModel slice(List<String> wanted, Map<String, DataType> known) {
    Graph graph = model.graph();
    List<Node> nodes = nodes(wanted, known.keySet());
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
