package io.lathe.internal.kernel;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Writes models over rows of {@link #WIDTH} numbers, with nodes that no GPU runs. */
public final class Hybrids {
  public static final long WIDTH = 32;

  public final Net net;
  public final String x;

  public Hybrids(long seed) {
    this.net = new Net(seed);
    List<Dim> dims = List.of(new Dim.Symbol("rows"), new Dim.Fixed(WIDTH));
    this.x = net.input(net.noise(1, 0, 6, WIDTH), TensorType.of(DataType.FLOAT32, dims));
  }

  public Map<String, Tensor> rows(long count) {
    return Map.of(x, net.noise(1, 0, count, WIDTH));
  }

  public String dense(String value) {
    return net.op("MatMul", value, net.weight(1 / Math.sqrt(WIDTH), WIDTH, WIDTH));
  }

  /** Passes a value through a sequence, in a way that no device has a body for. */
  public String foreign(String value) {
    String one = net.op("SequenceErase", net.op("SequenceConstruct", value, value));
    return net.with("ConcatFromSequence", "axis=0", one);
  }

  /** Passes a value through strings, which unlike a sequence leave its shape known. */
  public String throughText(String value) {
    return net.with("Cast", "to=1", net.with("Cast", "to=8", value));
  }

  /** Keeps those rows of a value in which the input's first number is positive. */
  public String filter(String value) {
    String first = net.op("Slice", x, net.longs(0), net.longs(1), net.longs(1));
    String keep = net.op("Greater", net.op("Reshape", first, net.longs(-1)), net.scalar(0));
    return net.with("Compress", "axis=0", value, keep);
  }

  /** Stands for a choice by the input's data between two values, which subgraphs capture. */
  public String choice(String one, String other) {
    String sum = net.with("ReduceSum", "keepdims=0", x);
    return net.op("Where", net.op("Greater", sum, net.scalar(0)), one, other);
  }

  public ModelCase build(String name, String... outputs) {
    return branchingBy("Atan", name, outputs);
  }

  /** Builds a model in which each branch of a choice applies this operator to its value. */
  public ModelCase branchingBy(String op, String name, String... outputs) {
    ModelCase plain = net.build(name, outputs);
    Graph graph = plain.model().graph();
    Map<String, TensorType> types = new HashMap<>(graph.types());
    for (String output : outputs) {
      types.putIfAbsent(output, new TensorType(DataType.FLOAT32, Optional.empty()));
    }
    List<Node> nodes = graph.nodes().stream().map(node -> toIf(node, op)).toList();
    OnnxModel model = plain.model().withGraph(graph.withNodes(nodes).withTypes(types));
    return new ModelCase(name, ShapeInference.infer(model), plain.inputs());
  }

  private static Node toIf(Node node, String op) {
    if (!node.is("Where")) {
      return node;
    }
    Map<String, Attribute> branches =
        Map.of("then_branch", branch(node, 1, op), "else_branch", branch(node, 2, op));
    return new Node(node.name(), "", "If", List.of(node.input(0)), node.outputs(), branches);
  }

  private static Attribute branch(Node node, int input, String op) {
    String name = node.name() + "_branch" + input;
    Node only = new Node(name, "", op, List.of(node.input(input)), List.of(name), Map.of());
    Map<String, TensorType> types =
        Map.of(name, new TensorType(DataType.FLOAT32, Optional.empty()));
    return new Attribute.Subgraph(
        new Graph(name, List.of(), List.of(name), List.of(only), Map.of(), types, Map.of()));
  }
}
