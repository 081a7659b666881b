package io.lathe.internal.verify;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Names;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.guard.Bfloat16;
import io.lathe.internal.parity.QuantizedTolerance;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.seed.InputRole;
import io.lathe.internal.seed.Roles;
import io.lathe.plan.Precision;
import io.lathe.tensor.DataType;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Changes a model so that each call rounds otherwise, as any right plan may: every value that comes
 * of data or of a layer is scaled by noise. What is computed from shapes, masks and positions alone
 * stays exact, as a plan must keep it.
 */
final class RoundingNoise {
  private static final Set<String> LAYERS = Set.of("Conv", "ConvTranspose", "Gemm");

  /** Near zero, these are commonly accurate only in absolute terms. */
  private static final Set<String> APPROXIMATED =
      Set.of(
          ("Sigmoid Tanh Erf Gelu FastGelu BiasGelu QuickGelu Swish Elu Selu Celu Mish Softplus"
                  + " HardSigmoid HardSwish Log LogSoftmax Sin Cos LSTM GRU RNN")
              .split(" ", -1));

  /**
   * Their absolute noise, as a share of the relative. For FP32 that is a few units of 1's last bit.
   */
  private static final double ABSOLUTE = 0.03;

  /** From this opset on, ONNX Runtime has no RandomUniformLike. */
  private static final int NO_RANDOM_FROM = 22;

  private final Names names;
  private final int opset;
  private final double relative;
  private final double absolute;
  private final Set<String> inexact = new HashSet<>();
  private int seeds;
  private int added;

  private RoundingNoise(OnnxModel model, double relative, double absolute) {
    Graph graph = model.graph();
    this.opset = model.opset();
    this.names = new Names(graph);
    this.relative = relative;
    this.absolute = absolute;
    Roles.of(graph)
        .forEach(
            (input, role) -> {
              if (role instanceof InputRole.Data
                  && graph.type(input).filter(type -> type.dataType().isFloat()).isPresent()) {
                inexact.add(input);
              }
            });
  }

  static OnnxModel addTo(OnnxModel model, Precision precision) {
    return addTo(model, amount(precision), ABSOLUTE * amount(precision));
  }

  /** Adds noise of these sizes. Values in float16 get that of their own type. */
  static OnnxModel addTo(OnnxModel given, double relative, double absolute) {
    OnnxModel model = Bfloat16.widened(given);
    return model.withGraph(new RoundingNoise(model, relative, absolute).change(model.graph()));
  }

  /** Returns the largest relative change of a value. */
  static double amount(Precision precision) {
    return QuantizedTolerance.JITTER * Tolerance.usualLimit(precision);
  }

  private Graph change(Graph graph) {
    List<Node> nodes = new ArrayList<>();
    Map<String, String> noisyInputs = new HashMap<>();
    for (String input : graph.inputs()) {
      if (inexact.contains(input) && takesNoise(graph, input)) {
        String noisy = names.fresh(input + "_noisy");
        addNoise(nodes, graph, input, input, noisy, false);
        noisyInputs.put(input, noisy);
      }
    }
    for (Node node : graph.nodes()) {
      boolean rounds = rounds(node, graph);
      if (rounds) {
        inexact.addAll(node.outputs());
        Subgraphs.of(node).forEach(body -> inexact.addAll(body.inputs()));
      }
      List<String> outputs = new ArrayList<>(node.outputs());
      List<Node> noise = new ArrayList<>();
      for (int i = 0; rounds && i < outputs.size(); i++) {
        String value = outputs.get(i);
        if (takesNoise(graph, value)) {
          outputs.set(i, names.fresh(value + "_exact"));
          addNoise(noise, graph, value, outputs.get(i), value, APPROXIMATED.contains(node.op()));
        }
      }
      List<String> inputs =
          node.inputs().stream().map(v -> noisyInputs.getOrDefault(v, v)).toList();
      nodes.add(Subgraphs.map(node, this::change).withInputs(inputs).withOutputs(outputs));
      nodes.addAll(noise);
    }
    return graph.withNodes(nodes);
  }

  private boolean rounds(Node node, Graph graph) {
    if (node.is("Shape") || node.is("Size")) {
      return false;
    }
    return Subgraphs.reads(node).stream().anyMatch(inexact::contains)
        || LAYERS.contains(node.op())
        || (node.is("MatMul") && isMatrix(graph, node.input(1)))
        || (node.is("Gather") && isMatrix(graph, node.input(0)));
  }

  private static boolean isMatrix(Graph graph, String value) {
    return graph.constant(value).filter(stored -> stored.shape().rank() > 1).isPresent();
  }

  private static boolean takesNoise(Graph graph, String value) {
    return graph
        .type(value)
        .filter(type -> type.dataType().isFloat() && !type.dataType().isNarrow())
        .isPresent();
  }

  private void addNoise(
      List<Node> nodes, Graph graph, String value, String from, String to, boolean approximated) {
    DataType type = graph.type(value).map(TensorType::dataType).orElseThrow();
    double amount = type == DataType.FLOAT16 ? amount(Precision.FP16) : relative;
    String factor = noise(nodes, from, type, 1, amount);
    List<String> operands =
        approximated
            ? List.of(
                op(nodes, "Mul", Map.of(), from, factor),
                noise(nodes, from, type, 0, absolute / relative * amount))
            : List.of(from, factor);
    nodes.add(
        new Node(
            names.fresh(to + "_noise"),
            "",
            approximated ? "Add" : "Mul",
            operands,
            List.of(to),
            Map.of()));
  }

  private String noise(List<Node> nodes, String like, DataType type, double middle, double amount) {
    // The generator's first draws from neighbouring seeds are nearly equal.
    long seed = ++seeds * 2654435761L % (1 << 24);
    String drawn;
    if (opset < NO_RANDOM_FROM) {
      Map<String, Attribute> range =
          Map.of(
              "dtype", new Attribute.Int(DataType.FLOAT32.onnxCode()),
              "low", new Attribute.Real((float) (middle - amount)),
              "high", new Attribute.Real((float) (middle + amount)),
              "seed", new Attribute.Real((float) seed));
      drawn = op(nodes, "RandomUniformLike", range, like);
    } else {
      // A fair Dropout gives zero or twice its input. This spread has the uniform one's variance.
      double spread = amount / Math.sqrt(3);
      String all =
          op(nodes, "Expand", Map.of(), number(nodes, spread), op(nodes, "Shape", Map.of(), like));
      Attribute bool = new Attribute.Int(DataType.BOOL.onnxCode());
      String training = op(nodes, "Cast", Map.of("to", bool), number(nodes, 1));
      String some =
          op(
              nodes,
              "Dropout",
              Map.of("seed", new Attribute.Int(seed)),
              all,
              number(nodes, 0.5),
              training);
      drawn = op(nodes, "Add", Map.of(), some, number(nodes, middle - spread));
    }
    return op(nodes, "Cast", Map.of("to", new Attribute.Int(type.onnxCode())), drawn);
  }

  private String number(List<Node> nodes, double value) {
    return op(nodes, "Constant", Map.of("value_float", new Attribute.Real((float) value)));
  }

  private String op(
      List<Node> nodes, String op, Map<String, Attribute> attributes, String... operands) {
    String name = names.fresh("noise_" + op + "_" + added++);
    nodes.add(new Node(name, "", op, List.of(operands), List.of(name), attributes));
    return name;
  }
}
