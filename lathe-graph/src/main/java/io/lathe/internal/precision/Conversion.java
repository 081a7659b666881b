package io.lathe.internal.precision;

import static io.lathe.tensor.DataType.FLOAT16;
import static io.lathe.tensor.DataType.FLOAT32;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Names;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * Writes a graph as it has been assigned.
 *
 * <p>A value's name goes on meaning its float32 form, so the signature and the subgraphs need no
 * edit. Its FP16 form gets a new name. Each form is made once, and only if something reads it.
 */
final class Conversion {
  private final Graph graph;
  private final Assignment assignment;
  private final Names names;
  private final Set<String> inputs;
  private final Set<String> readInFull = new HashSet<>();
  private final Set<String> readInHalf = new HashSet<>();
  private final Map<String, String> halves = new HashMap<>();

  /** Values that have been computed in FP16 and have no float32 form. */
  private final Set<String> onlyHalf = new HashSet<>();

  private final List<Node> nodes = new ArrayList<>();
  private final Map<String, Tensor> initializers;
  private final Map<String, TensorType> types;
  private int casts;

  Conversion(Graph graph, Assignment assignment) {
    this.graph = graph;
    this.assignment = assignment;
    this.names = new Names(graph);
    this.inputs = new HashSet<>(graph.inputs());
    this.initializers = new LinkedHashMap<>(graph.initializers());
    this.types = new LinkedHashMap<>(graph.types());
    readInFull.addAll(graph.outputs());
    graph.nodes().forEach(this::noteReads);
    graph.initializers().forEach(this::convertWeight);
    graph.inputs().forEach(this::castDown);
    graph.nodes().forEach(this::emit);
  }

  Graph graph() {
    types.keySet().removeIf(onlyHalf::contains);
    return graph.withNodes(nodes).withInputs(graph.inputs(), initializers).withTypes(types);
  }

  /** Returns how many Casts were added. */
  int casts() {
    return casts;
  }

  private void noteReads(Node node) {
    readInFull.addAll(Subgraphs.captures(node));
    for (int i = 0; i < node.inputs().size(); i++) {
      if (assignment.isHalf(node) && OperatorKind.isData(node, i)) {
        readInHalf.add(node.input(i));
      } else if (!takesEitherForm(node) || isSource(node.inputs().get(i))) {
        readInFull.add(node.inputs().get(i));
      }
    }
  }

  /** Widening is exact, so a Cast gives the same from a value's FP16 form as from its FP32 one. */
  private static boolean takesEitherForm(Node node) {
    return OperatorKind.readsShapeOnly(node) || node.is("Cast");
  }

  /** Whether a value's FP16 form, if it has one, is a rounded copy. */
  private boolean isSource(String value) {
    return !assignment.isHalfValue(value);
  }

  private void convertWeight(String name, Tensor weight) {
    if (readInHalf.contains(name) && !inputs.contains(name)) {
      initializers.put(half(name), toHalf(weight));
      if (!readInFull.contains(name)) {
        initializers.remove(name);
        onlyHalf.add(name);
      }
    }
  }

  private void emit(Node node) {
    boolean half = assignment.isHalf(node);
    List<String> operands = new ArrayList<>(node.inputs());
    for (int i = 0; i < operands.size(); i++) {
      String value = operands.get(i);
      if ((half && OperatorKind.isData(node, i)) || (takesEitherForm(node) && !isSource(value))) {
        operands.set(i, Objects.requireNonNull(halves.get(value)));
      }
    }
    Node wired = node.withInputs(operands);
    if (half) {
      nodes.add(
          wired.withOutputs(node.outputs().stream().map(v -> v.isEmpty() ? v : half(v)).toList()));
      node.outputs().stream().filter(value -> !value.isEmpty()).forEach(this::castUp);
    } else if (node.is("Cast")) {
      emitCast(wired);
    } else if (node.is("ConstantOfShape") && isReadOnlyInHalf(node.output())) {
      Tensor value =
          node.attribute("value", Attribute.Dense.class)
              .map(Attribute.Dense::value)
              .orElse(Tensor.of(Shape.of(1), 0));
      nodes.add(retargeted(wired).withAttribute("value", new Attribute.Dense(toHalf(value))));
    } else {
      nodes.add(wired);
      node.outputs().forEach(this::castDown);
    }
  }

  /** Lets one of the model's own Casts give FP16 at once, or drops it where its operand is that. */
  private void emitCast(Node cast) {
    String result = cast.output();
    TensorType source = types.get(cast.input(0));
    boolean fromHalf = source != null && source.dataType() == FLOAT16;
    if (fromHalf && readInHalf.contains(result)) {
      halves.put(result, cast.input(0));
      if (readInFull.contains(result)) {
        nodes.add(cast);
      } else {
        onlyHalf.add(result);
      }
    } else if (isReadOnlyInHalf(result)) {
      nodes.add(retargeted(cast).withAttribute("to", new Attribute.Int(FLOAT16.onnxCode())));
    } else if (fromHalf && cast.intAttribute("to", 0) == FLOAT16.onnxCode()) {
      nodes.add(new Node(cast.name(), "", "Identity", cast.inputs(), cast.outputs(), Map.of()));
    } else {
      nodes.add(cast);
      castDown(result);
    }
  }

  private boolean isReadOnlyInHalf(String value) {
    return readInHalf.contains(value) && !readInFull.contains(value);
  }

  private Node retargeted(Node node) {
    onlyHalf.add(node.output());
    return node.withOutputs(List.of(half(node.output())));
  }

  private void castDown(String value) {
    if (readInHalf.contains(value)) {
      cast(value, half(value), FLOAT16);
    }
  }

  private void castUp(String value) {
    if (readInFull.contains(value)) {
      cast(Objects.requireNonNull(halves.get(value)), value, FLOAT32);
    } else {
      onlyHalf.add(value);
    }
  }

  private void cast(String from, String to, DataType type) {
    Map<String, Attribute> attributes = Map.of("to", new Attribute.Int(type.onnxCode()));
    nodes.add(
        new Node(names.fresh(to + "_cast"), "", "Cast", List.of(from), List.of(to), attributes));
    casts++;
  }

  /** Names and types a value's FP16 form. */
  private String half(String value) {
    String name = names.fresh(value + "_fp16");
    halves.put(value, name);
    types.put(name, new TensorType(FLOAT16, graph.type(value).flatMap(TensorType::dims)));
    return name;
  }

  static Tensor toHalf(Tensor floats) {
    Tensor half = Tensor.zeros(FLOAT16, floats.shape());
    for (long i = 0; i < floats.shape().size(); i++) {
      half.data().setAtIndex(JAVA_SHORT, i, Float.floatToFloat16((float) floats.getDouble(i)));
    }
    return half;
  }
}
