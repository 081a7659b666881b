package io.lathe.internal.graph;

import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Writes a model node by node. Each method returns the name of the value that it defines. */
public final class GraphBuilder {
  private static final long IR_VERSION = 10;

  private final int opset;
  private final List<String> inputs = new ArrayList<>();
  private final List<Node> nodes = new ArrayList<>();
  private final Map<String, Tensor> initializers = new LinkedHashMap<>();
  private final Map<String, TensorType> types = new LinkedHashMap<>();

  public GraphBuilder(int opset) {
    this.opset = opset;
  }

  public String input(String name, TensorType type) {
    inputs.add(name);
    types.put(name, type);
    return name;
  }

  /** Declares a float32 input. */
  public String input(String name, long... dims) {
    return input(name, TensorType.of(DataType.FLOAT32, Shape.of(dims)));
  }

  public String constant(Tensor value) {
    String name = "const_" + initializers.size();
    initializers.put(name, value);
    return name;
  }

  public String op(String op, String... operands) {
    return op(op, Map.of(), operands);
  }

  public String op(String op, Map<String, Attribute> attributes, String... operands) {
    String name = op + "_" + nodes.size();
    return add(new Node(name, "", op, List.of(operands), List.of(name + "_out"), attributes));
  }

  public String add(Node node) {
    nodes.add(node);
    return node.output();
  }

  /** Returns the model, with types for its inputs alone: shape inference adds the others. */
  public OnnxModel build(String... outputs) {
    Graph graph = new Graph("main", inputs, List.of(outputs), nodes, initializers, types, Map.of());
    return new OnnxModel(IR_VERSION, Map.of("", opset), graph, Opaque.EMPTY);
  }
}
