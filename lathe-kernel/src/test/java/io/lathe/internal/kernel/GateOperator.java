package io.lathe.internal.kernel;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.template.Resources;
import io.lathe.internal.kernel.template.Template;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A model with the custom operator of examples/kernels/custom, and its twin in standard ONNX. */
public final class GateOperator {
  private static final int WIDTH = 12;
  private static final float ALPHA = 1.702f;

  private GateOperator() {}

  /** Returns the model that has the custom node, as an exporter would leave it. */
  public static Model model() {
    OnnxModel standard = twin().model();
    Graph graph = standard.graph();
    List<Node> nodes = new ArrayList<>(graph.nodes());
    // All between the first product and the Relu is the operator.
    List<Node> inner = nodes.subList(1, nodes.size() - 2);
    Node gate =
        new Node(
            "gate",
            "com.example",
            "Gate",
            List.of(nodes.getFirst().output(), inner.getLast().input(1)),
            inner.getLast().outputs(),
            Map.of("alpha", new Attribute.Real(ALPHA)));
    inner.clear();
    inner.add(gate);
    Map<String, TensorType> types = new HashMap<>(graph.types());
    types
        .keySet()
        .removeIf(name -> !graph.inputs().contains(name) && !graph.outputs().contains(name));
    return Model.of(
        new OnnxModel(
            standard.irVersion(),
            Map.of("", standard.opset(), "com.example", 1),
            graph.withNodes(nodes).withTypes(types),
            standard.rest()));
  }

  /** Returns inputs of a batch size, with the twin, whose answers are the right ones. */
  public static ModelCase sample(int batch) {
    return twin().with(Map.of("in0", new Net(batch).noise(1, 0, batch, 8)));
  }

  private static ModelCase twin() {
    Net n = new Net(1);
    String x =
        n.input(
            n.noise(1, 0, 4, 8),
            TensorType.of(DataType.FLOAT32, List.of(new Dim.Symbol("batch"), new Dim.Fixed(8))));
    List<String> halves = n.split(n.linear(x, 2 * WIDTH), 1, WIDTH, WIDTH);
    String gated =
        n.op(
            "Mul",
            halves.getFirst(),
            n.op("Sigmoid", n.op("Mul", halves.getLast(), n.scalar(ALPHA))));
    return n.build("gate", n.linear(n.op("Relu", n.op("Mul", gated, n.weight(1, WIDTH))), 5));
  }

  /** Returns {@code gate.cpp} or {@code gate.cu}. */
  public static Template template(String file) {
    return Template.parse(file, Resources.text(GateOperator.class, "custom/" + file), false);
  }
}
