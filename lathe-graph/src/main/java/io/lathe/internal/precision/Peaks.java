package io.lathe.internal.precision;

import static io.lathe.tensor.DataType.FLOAT32;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Names;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Finds the values that leave FP16's range on given inputs, which no look at the graph can. */
public final class Peaks {
  /** A file cannot repeat a call, so what no bound limits must have room to grow 64-fold. */
  private static final double LARGEST_UNPROVED = 0x1p10;

  private final OnnxModel original;
  private final Bounds bounds;
  private final Names names;
  private final List<Node> nodes = new ArrayList<>();
  private final Map<String, String> valuesByPeak = new LinkedHashMap<>();

  public Peaks(OnnxModel original) {
    this.original = original;
    this.bounds = new Bounds(original.graph());
    this.names = new Names(original.graph());
    original.graph().inputs().forEach(this::watch);
    for (Node node : original.graph().nodes()) {
      nodes.add(node);
      node.outputs().forEach(this::watch);
    }
  }

  /** Returns the model with further outputs: each float32 value's largest absolute element. */
  public OnnxModel model() {
    Graph graph = original.graph();
    Map<String, TensorType> types = new LinkedHashMap<>(graph.types());
    valuesByPeak.keySet().forEach(peak -> types.put(peak, TensorType.of(FLOAT32, Shape.of())));
    List<String> outputs = new ArrayList<>(graph.outputs());
    outputs.addAll(valuesByPeak.keySet());
    return original.withGraph(
        new Graph(
            graph.name(),
            graph.inputs(),
            outputs,
            nodes,
            graph.initializers(),
            types,
            graph.otherTypes()));
  }

  /** Returns the values that were too large or too small in one call of {@link #model}. */
  public Set<String> unfit(Map<String, Tensor> outputs) {
    Set<String> unfit = new HashSet<>();
    outputs.forEach(
        (name, tensor) -> {
          String value = valuesByPeak.get(name);
          // An empty tensor's peak is minus infinity, and a NaN is one in any precision.
          if (value != null && isUnfit(value, tensor.getDouble(0))) {
            unfit.add(value);
          }
        });
    return unfit;
  }

  private boolean isUnfit(String value, double peak) {
    return peak > 0
        && (Magnitude.ofPeak(peak).isExtreme()
            || (peak >= LARGEST_UNPROVED && !bounds.fits(value)));
  }

  private void watch(String value) {
    if (original.graph().type(value).filter(type -> type.dataType() == FLOAT32).isPresent()) {
      String size = add("Abs", value, Map.of());
      valuesByPeak.put(add("ReduceMax", size, Map.of("keepdims", new Attribute.Int(0))), value);
    }
  }

  private String add(String op, String operand, Map<String, Attribute> attributes) {
    String name = names.fresh(operand + "_" + op);
    nodes.add(new Node(name, "", op, List.of(operand), List.of(name), attributes));
    return name;
  }
}
