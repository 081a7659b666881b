package io.lathe.internal.pack;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Names;
import io.lathe.internal.graph.Node;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Writes a graph's nodes anew, in the spelling of its opset. A repeated one is written once. */
final class NodeWriter {
  private final int opset;
  private final Names names;
  private final String prefix;
  private final List<Node> nodes = new ArrayList<>();
  private final Map<String, Tensor> constants = new LinkedHashMap<>();
  private final Map<List<?>, String> written = new HashMap<>();

  /** New nodes get names that start with {@code prefix}. */
  NodeWriter(int opset, Names names, String prefix) {
    this.opset = opset;
    this.names = names;
    this.prefix = prefix;
  }

  int opset() {
    return opset;
  }

  String fresh(String stem) {
    return names.fresh(prefix + "/" + stem);
  }

  void add(Node node) {
    nodes.add(node);
  }

  String constant(Tensor value) {
    String name = fresh("constant");
    constants.put(name, value);
    return name;
  }

  String longs(long... values) {
    return written.computeIfAbsent(
        Arrays.stream(values).boxed().toList(),
        _ -> constant(Tensor.ofLongs(Shape.of(values.length), values)));
  }

  String op(String op, String... operands) {
    return op(op, Map.of(), operands);
  }

  String op(String op, Map<String, Attribute> attributes, String... operands) {
    return op("", op, attributes, List.of(operands));
  }

  String op(String domain, String op, Map<String, Attribute> attributes, List<String> operands) {
    return written.computeIfAbsent(
        List.of(domain, op, attributes, operands),
        _ -> {
          String name = fresh(op);
          // Sorted, so that the same model gives the same file.
          add(new Node(name, domain, op, operands, List.of(name), new TreeMap<>(attributes)));
          return name;
        });
  }

  /** Writes a node whose result has a given name. */
  void define(String value, String op, List<String> operands) {
    add(new Node(fresh(op), "", op, operands, List.of(value), Map.of()));
  }

  String cast(String value, DataType to) {
    return op("Cast", Map.of("to", new Attribute.Int(to.onnxCode())), value);
  }

  String unsqueeze(String value, long... axes) {
    if (axes.length == 0) {
      return value;
    }
    return opset >= 13
        ? op("Unsqueeze", value, longs(axes))
        : op("Unsqueeze", Map.of("axes", Attribute.ints(axes)), value);
  }

  /** Returns a graph with these nodes in place of its own, and the new constants beside its own. */
  Graph writtenInto(Graph graph) {
    Map<String, Tensor> initializers = new LinkedHashMap<>(graph.initializers());
    initializers.putAll(constants);
    return graph.withNodes(nodes).withInputs(graph.inputs(), initializers);
  }
}
