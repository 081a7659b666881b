package io.lathe.internal.pack;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Names;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.ops.SizesNodes;
import io.lathe.internal.seed.Fill;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Writes a graph's nodes anew, in the spelling of its opset. A repeated one is written once. */
final class NodeWriter {
  private final int opset;
  private final Names names;
  private final String prefix;
  private final List<Node> nodes = new ArrayList<>();
  private final Map<String, Tensor> constants = new LinkedHashMap<>();
  private final Map<List<?>, String> written = new HashMap<>();

  private final Map<String, String> renames = new HashMap<>();

  /** The node that each copy was made from. */
  private final Map<String, String> originals = new HashMap<>();

  /** New nodes get names that start with {@code prefix}. */
  NodeWriter(int opset, Names names, String prefix) {
    this.opset = opset;
    this.names = names;
    this.prefix = prefix;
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

  String sizes(List<Size> values) {
    return values.stream().allMatch(Size::isFixed)
        ? longs(values.stream().mapToLong(Size::value).toArray())
        : sizes(values, false);
  }

  String scalar(Size value) {
    return value.isFixed()
        ? number(DataType.INT64, (double) value.value())
        : sizes(List.of(value), true);
  }

  private String sizes(List<Size> values, boolean scalar) {
    Node node = SizesNodes.of("", "", values, scalar);
    return op(node.domain(), node.op(), node.attributes(), List.of());
  }

  String number(DataType type, double value) {
    return written.computeIfAbsent(
        List.of(type, value),
        _ ->
            constant(
                Fill.isReal(type)
                    ? Fill.reals(type, Shape.of(), _ -> value)
                    : Fill.integers(type, Shape.of(), _ -> (long) value)));
  }

  /** Writes a node like another, on other operands. It gets the other's name if that comes free. */
  Node copy(Node node, List<String> operands) {
    Node copy =
        new Node(
            fresh(node.name()),
            node.domain(),
            node.op(),
            operands,
            node.outputs().stream().map(value -> value.isEmpty() ? value : fresh(value)).toList(),
            node.attributes());
    originals.put(copy.name(), node.name());
    add(copy);
    return copy;
  }

  /** Gives a value that was written here another name, or a second one if it has had its turn. */
  void rename(String value, String name) {
    if (renames.putIfAbsent(value, name) != null) {
      define(name, "Identity", List.of(value));
    }
  }

  String transpose(String value, long... order) {
    return IntStream.range(0, order.length).allMatch(i -> order[i] == i)
        ? value
        : op("Transpose", Map.of("perm", Attribute.ints(order)), value);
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

  /** Does the same, with only the nodes and constants that the graph's outputs need. */
  Graph neededIn(Graph graph) {
    nodes.replaceAll(node -> renamed(node, renames));
    Graph needed = Subgraphs.pruned(writtenInto(graph));
    Set<String> taken = needed.nodes().stream().map(Node::name).collect(Collectors.toSet());
    List<Node> named = new ArrayList<>();
    for (Node node : needed.nodes()) {
      String original = originals.get(node.name());
      String name = original != null && taken.add(original) ? original : node.name();
      named.add(
          new Node(
              name, node.domain(), node.op(), node.inputs(), node.outputs(), node.attributes()));
    }
    return needed.withNodes(named).withInputs(graph.inputs(), needed.initializers());
  }

  /** Returns a node with other names for some of the values that it reads and defines. */
  static Node renamed(Node node, Map<String, String> renames) {
    UnaryOperator<List<String>> rename =
        values -> values.stream().map(value -> renames.getOrDefault(value, value)).toList();
    return Subgraphs.renameCaptures(
        node.withInputs(rename.apply(node.inputs())).withOutputs(rename.apply(node.outputs())),
        renames);
  }
}
