package io.lathe.internal.precision;

import static io.lathe.tensor.DataType.BOOL;
import static io.lathe.tensor.DataType.FLOAT16;
import static io.lathe.tensor.DataType.FLOAT32;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Names;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * An FP32 model with a switch on each of some nodes, which rounds that node's operands and results
 * to FP16. One session then shows what any choice of nodes does to the outputs.
 */
public final class RoundingSwitches {
  private final Names names;
  private final Map<String, String> switches = new LinkedHashMap<>();
  private final OnnxModel model;

  /** Takes nodes that {@link HalfPrecision#convertible} has named. */
  public RoundingSwitches(OnnxModel original, Collection<String> switched) {
    Graph graph = original.graph();
    names = new Names(graph);
    switched.forEach(node -> switches.put(node, names.fresh(node + "_switch")));
    List<Node> nodes = new ArrayList<>();
    for (Node node : graph.nodes()) {
      String flag = switches.get(node.name());
      nodes.addAll(flag == null ? List.of(node) : wired(node, flag));
    }
    List<String> inputs = new ArrayList<>(graph.inputs());
    inputs.addAll(switches.values());
    Map<String, TensorType> types = new LinkedHashMap<>(graph.types());
    switches.values().forEach(flag -> types.put(flag, TensorType.of(BOOL, Shape.of())));
    model =
        original.withGraph(
            graph.withNodes(nodes).withInputs(inputs, graph.initializers()).withTypes(types));
  }

  public OnnxModel model() {
    return model;
  }

  /** Returns the further inputs with which {@link #model} rounds these nodes and no others. */
  public Map<String, Tensor> rounding(Set<String> nodes) {
    Map<String, Tensor> flags = new LinkedHashMap<>();
    switches.forEach(
        (node, name) -> {
          Tensor flag = Tensor.zeros(BOOL, Shape.of());
          flag.data().set(JAVA_BYTE, 0, (byte) (nodes.contains(node) ? 1 : 0));
          flags.put(name, flag);
        });
    return flags;
  }

  private List<Node> wired(Node node, String flag) {
    List<Node> nodes = new ArrayList<>();
    List<String> operands = new ArrayList<>(node.inputs());
    for (int i = 0; i < operands.size(); i++) {
      if (OperatorKind.isData(node, i)) {
        operands.set(i, names.fresh(node.input(i) + "_switched"));
        nodes.add(choice(flag, node.input(i), operands.get(i)));
      }
    }
    List<String> exact =
        node.outputs().stream().map(v -> v.isEmpty() ? v : names.fresh(v + "_exact")).toList();
    nodes.add(node.withInputs(operands).withOutputs(exact));
    for (int i = 0; i < exact.size(); i++) {
      if (!exact.get(i).isEmpty()) {
        nodes.add(choice(flag, exact.get(i), node.outputs().get(i)));
      }
    }
    return nodes;
  }

  /** An If costs a copy while it is off, where a Where would round every weight on every call. */
  private Node choice(String flag, String from, String to) {
    Node down = step("Cast", from, as(FLOAT16));
    // Why there are two copies is told in Rounding.
    Node stored = step("Identity", down.output(), Map.of());
    Node again = step("Identity", stored.output(), Map.of());
    Map<String, Attribute> branches = new LinkedHashMap<>();
    branches.put(
        "then_branch", branch(down, stored, again, step("Cast", again.output(), as(FLOAT32))));
    branches.put("else_branch", branch(step("Identity", from, Map.of())));
    return new Node(names.fresh(to + "_if"), "", "If", List.of(flag), List.of(to), branches);
  }

  private Node step(String op, String operand, Map<String, Attribute> attributes) {
    String name = names.fresh(operand + "_" + op);
    return new Node(name, "", op, List.of(operand), List.of(name), attributes);
  }

  private static Map<String, Attribute> as(DataType type) {
    return Map.of("to", new Attribute.Int(type.onnxCode()));
  }

  private static Attribute branch(Node... nodes) {
    String result = nodes[nodes.length - 1].output();
    Map<String, TensorType> types = Map.of(result, new TensorType(FLOAT32, Optional.empty()));
    return new Attribute.Subgraph(
        new Graph(result, List.of(), List.of(result), List.of(nodes), Map.of(), types, Map.of()));
  }
}
