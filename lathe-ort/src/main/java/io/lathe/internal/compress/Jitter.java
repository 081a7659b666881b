package io.lathe.internal.compress;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Names;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A quantized model in which each activation is changed a little just before it is rounded, as
 * another order of summing would change it.
 *
 * <p>A value {@code x} becomes {@code x * (1 + amount * sin(100 * ln|x|))}. That is as good as
 * random, but the same in every call. So a value that lies near a tie is pushed across it either by
 * an amount or by its negative.
 *
 * @param amount the name of a further input, a float32 scalar
 */
public record Jitter(OnnxModel model, String amount) {
  /** The input to change: the value, or the result's scale where the value is a hidden sum. */
  private static final Map<String, Integer> ROUNDERS =
      Map.of(
          "QuantizeLinear", 0,
          "DynamicQuantizeLinear", 0,
          "DynamicQuantizeMatMul", 0,
          "DynamicQuantizeLSTM", 0,
          "QLinearConv", 6,
          "QLinearMatMul", 6,
          "QLinearAdd", 6,
          "QLinearMul", 6,
          "QGemm", 7);

  private static final String ACCURACY = "accuracy_level";
  private static final long IN_BYTES = 4;

  /** Returns nothing for a model that rounds no activation to an integer. */
  public static Optional<Jitter> of(OnnxModel original) {
    if (!mayRound(original.graph())) {
      return Optional.empty();
    }
    Writer writer = new Writer(new Names(original.graph()));
    Graph graph = writer.change(ShapeInference.infer(original).graph());
    if (writer.constants.isEmpty()) {
      return Optional.empty();
    }
    List<String> inputs = new ArrayList<>(graph.inputs());
    inputs.add(writer.amount);
    Map<String, Tensor> initializers = new LinkedHashMap<>(graph.initializers());
    initializers.putAll(writer.constants);
    Map<String, TensorType> types = new LinkedHashMap<>(original.graph().types());
    types.put(writer.amount, TensorType.of(DataType.FLOAT32, List.of()));
    Graph whole = graph.withInputs(inputs, initializers).withTypes(types);
    return Optional.of(new Jitter(original.withGraph(whole), writer.amount));
  }

  /** Returns which input of a node is changed, if the node rounds. */
  public static Optional<Integer> changedInput(Node node) {
    return mayRoundInput(node) ? Optional.of(0) : Optional.ofNullable(ROUNDERS.get(node.op()));
  }

  /** Whether a product with quantized weights leaves it to the runtime to round its input too. */
  public static boolean mayRoundInput(Node node) {
    return node.op().equals("MatMulNBits") && node.intAttribute(ACCURACY, 0) == IN_BYTES;
  }

  /** Returns such a node as one that must not round, and any other as it is. */
  public static Node unrounded(Node node) {
    return mayRoundInput(node) ? node.withAttribute(ACCURACY, new Attribute.Int(0)) : node;
  }

  /** Whether a graph has an operator that rounds to integers, at any depth. */
  public static boolean mayRound(Graph graph) {
    return Subgraphs.anyNode(graph, node -> changedInput(node).isPresent());
  }

  private static final class Writer {
    private final Names names;
    private final String amount;
    private final Map<String, Tensor> constants = new LinkedHashMap<>();

    Writer(Names names) {
      this.names = names;
      this.amount = names.fresh("jitter");
    }

    Graph change(Graph graph) {
      List<Node> nodes = new ArrayList<>();
      for (Node node : graph.nodes()) {
        Node changed = Subgraphs.map(node, this::change);
        Integer index = changedInput(node).orElse(null);
        // Every plan rounds a stored weight alike.
        if (index != null && node.hasInput(index) && graph.constant(node.input(0)).isEmpty()) {
          String value = node.input(index);
          if (graph.type(value).map(type -> type.dataType() == DataType.FLOAT32).orElse(true)) {
            List<String> inputs = new ArrayList<>(node.inputs());
            String share = index == 0 ? op(nodes, "Mul", noise(nodes, value), amount) : amount;
            inputs.set(index, op(nodes, "Mul", value, op(nodes, "Add", share, constant(1))));
            changed = changed.withInputs(inputs);
          }
        }
        nodes.add(changed);
      }
      return graph.withNodes(nodes);
    }

    private String noise(List<Node> nodes, String value) {
      String size = op(nodes, "Max", op(nodes, "Abs", value), constant(Float.MIN_NORMAL));
      String log = op(nodes, "Log", op(nodes, "Min", size, constant(Float.MAX_VALUE)));
      return op(nodes, "Sin", op(nodes, "Mul", log, constant(100)));
    }

    private String constant(float value) {
      String name = names.fresh("jitter_constant_" + constants.size());
      constants.put(name, Tensor.of(Shape.of(), value));
      return name;
    }

    private String op(List<Node> nodes, String op, String... operands) {
      String name = names.fresh("jitter_" + op + "_" + nodes.size());
      nodes.add(new Node(name, "", op, List.of(operands), List.of(name), Map.of()));
      return name;
    }
  }
}
