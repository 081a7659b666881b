package io.lathe.internal.compress;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Names;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A model that is being written again, node by node, with new nodes and constants among its own.
 */
final class ModelRebuilder {
  private final OnnxModel source;
  private final Names names;
  private final List<Node> nodes = new ArrayList<>();
  private final Map<String, Tensor> initializers;
  private final IdentityHashMap<Tensor, String> added = new IdentityHashMap<>();

  ModelRebuilder(OnnxModel source) {
    this.source = source;
    this.names = new Names(source.graph());
    this.initializers = new LinkedHashMap<>(source.graph().initializers());
  }

  String fresh(String stem) {
    return names.fresh(stem);
  }

  /** Returns the name of a constant, which is stored once however often it is asked for. */
  String constant(String stem, Tensor value) {
    String name = added.computeIfAbsent(value, _ -> fresh(stem));
    initializers.put(name, value);
    return name;
  }

  void add(Node node) {
    nodes.add(node);
  }

  /** Adds a standard node, named after {@code stem}, and returns its output. */
  String op(String op, String stem, String... operands) {
    return op(op, stem, Map.of(), operands);
  }

  String op(String op, String stem, Map<String, Attribute> attributes, String... operands) {
    String name = fresh(stem + "_" + op);
    add(new Node(name, "", op, List.of(operands), List.of(name), attributes));
    return name;
  }

  String toFloat(String value) {
    return op("Cast", value, Map.of("to", new Attribute.Int(DataType.FLOAT32.onnxCode())), value);
  }

  /** Adds the node that turns whole numbers back into floats, with scales along an axis. */
  String dequantized(String stem, Tensor values, Tensor scales, int axis) {
    return op(
        "DequantizeLinear",
        stem,
        scales.shape().rank() == 0 ? Map.of() : Map.of("axis", new Attribute.Int(axis)),
        constant(stem + "_quantized", values),
        constant(stem + "_scale", scales),
        constant(stem + "_zero", Tensor.zeros(values.dataType(), scales.shape())));
  }

  /** Gives the last node the name and the output of the one that it completes. */
  void standFor(Node original) {
    Node last = nodes.removeLast();
    add(
        new Node(
            original.name(),
            last.domain(),
            last.op(),
            last.inputs(),
            original.outputs(),
            last.attributes()));
  }

  /** Returns the model, without the constants that nothing reads any more. */
  OnnxModel model() {
    Graph graph = source.graph();
    Set<String> read = new HashSet<>(graph.inputs());
    read.addAll(graph.outputs());
    Map<String, Integer> opsets = new LinkedHashMap<>(source.opsets());
    for (Node node : nodes) {
      read.addAll(node.inputs());
      read.addAll(Subgraphs.captures(node));
      opsets.putIfAbsent(node.domain(), 1);
    }
    Map<String, TensorType> types = new LinkedHashMap<>(graph.types());
    initializers.keySet().stream().filter(name -> !read.contains(name)).forEach(types::remove);
    initializers.keySet().retainAll(read);
    Graph result = graph.withNodes(nodes).withInputs(graph.inputs(), initializers).withTypes(types);
    return new OnnxModel(source.irVersion(), opsets, result, source.rest());
  }
}
