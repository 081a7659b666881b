package io.lathe.internal.guard;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Names;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.onnx.LocalFunctions;
import io.lathe.internal.ops.CustomOperator;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Widens a model that computes in bfloat16, for which ONNX Runtime has no kernels on the CPU. All
 * values inside it become float32, and its inputs and outputs keep their types.
 */
public final class Bfloat16 {
  /** ONNX Runtime runs these on any type, so a model may use them just to round or to store. */
  private static final Set<String> MOVES =
      Set.of(
          "Cast CastLike Concat Flatten Gather Identity Reshape Shape Size Slice Squeeze Transpose Unsqueeze"
              .split(" ", -1));

  /** The attributes that name an element type. */
  private static final Set<String> TYPES =
      Set.of(
          "dtype",
          "output_datatype",
          "output_dtype",
          "precision",
          "softmax_precision",
          "stash_type",
          "to");

  private Bfloat16() {}

  /** Returns the model itself unless it computes in bfloat16. */
  public static Model widened(Model model) {
    return computes(model.onnx().graph(), Set.of()) ? Model.of(widened(model.onnx())) : model;
  }

  public static OnnxModel widened(OnnxModel given) {
    if (!computes(given.graph(), Set.of())) {
      return given;
    }
    OnnxModel model = LocalFunctions.inline(given, CustomOperator::isDeclared);
    return ShapeInference.infer(model.withGraph(withNarrowEdges(model.graph())));
  }

  private static boolean computes(Graph graph, Set<String> outer) {
    Set<String> narrow = new HashSet<>(outer);
    Stream.concat(graph.types().keySet().stream(), graph.initializers().keySet().stream())
        .filter(value -> isNarrow(graph, value))
        .forEach(narrow::add);
    return graph.nodes().stream()
        .anyMatch(
            node ->
                (!MOVES.contains(node.op())
                        && !CustomOperator.isDeclared(node)
                        && node.inputs().stream().anyMatch(narrow::contains))
                    || Subgraphs.of(node).stream().anyMatch(body -> computes(body, narrow)));
  }

  private static boolean isNarrow(Graph graph, String value) {
    return graph.type(value).filter(type -> type.dataType() == DataType.BFLOAT16).isPresent();
  }

  private static Graph withNarrowEdges(Graph graph) {
    Names names = new Names(graph);
    Graph wide = widened(graph);
    Map<String, String> inside = new LinkedHashMap<>();
    Map<String, TensorType> types = new LinkedHashMap<>(wide.types());
    Map<String, Tensor> initializers = new LinkedHashMap<>(wide.initializers());
    List<Node> before = new ArrayList<>();
    List<Node> after = new ArrayList<>();
    Stream.concat(graph.inputs().stream(), graph.outputs().stream())
        .distinct()
        .filter(edge -> isNarrow(graph, edge))
        .forEach(
            edge -> {
              String name = names.fresh(edge + "_float32");
              inside.put(edge, name);
              types.put(edge, graph.type(edge).orElseThrow());
              initializers.computeIfPresent(edge, (_, _) -> graph.initializers().get(edge));
              if (graph.inputs().contains(edge) || initializers.containsKey(edge)) {
                before.add(cast(name, edge, name, DataType.FLOAT32));
              } else {
                after.add(cast(name, name, edge, DataType.BFLOAT16));
              }
            });
    UnaryOperator<List<String>> renamed =
        all -> all.stream().map(v -> inside.getOrDefault(v, v)).toList();
    for (Node node : wide.nodes()) {
      before.add(
          Subgraphs.renameCaptures(node, inside)
              .withInputs(renamed.apply(node.inputs()))
              .withOutputs(renamed.apply(node.outputs())));
    }
    before.addAll(after);
    return wide.withNodes(before).withInputs(graph.inputs(), initializers).withTypes(types);
  }

  private static Node cast(String name, String from, String to, DataType type) {
    return new Node(
        name,
        "",
        "Cast",
        List.of(from),
        List.of(to),
        Map.of("to", new Attribute.Int(type.onnxCode())));
  }

  private static Graph widened(Graph graph) {
    Map<String, Tensor> initializers = new LinkedHashMap<>(graph.initializers());
    initializers.replaceAll((_, value) -> widened(value));
    Map<String, TensorType> types = new LinkedHashMap<>(graph.types());
    types.replaceAll(
        (value, type) ->
            isNarrow(graph, value) ? new TensorType(DataType.FLOAT32, type.dims()) : type);
    return graph
        .withNodes(graph.nodes().stream().map(Bfloat16::widened).toList())
        .withInputs(graph.inputs(), initializers)
        .withTypes(types);
  }

  private static Node widened(Node node) {
    Node wide = Subgraphs.map(node, Bfloat16::widened);
    for (Map.Entry<String, Attribute> each : node.attributes().entrySet()) {
      if (each.getValue() instanceof Attribute.Dense(Tensor value)) {
        wide = wide.withAttribute(each.getKey(), new Attribute.Dense(widened(value)));
      } else if (TYPES.contains(each.getKey())
          && each.getValue().equals(new Attribute.Int(DataType.BFLOAT16.onnxCode()))) {
        wide = wide.withAttribute(each.getKey(), new Attribute.Int(DataType.FLOAT32.onnxCode()));
      }
    }
    return wide;
  }

  private static Tensor widened(Tensor value) {
    return value.dataType() == DataType.BFLOAT16
        ? Tensor.of(value.shape(), value.toFloats())
        : value;
  }
}
