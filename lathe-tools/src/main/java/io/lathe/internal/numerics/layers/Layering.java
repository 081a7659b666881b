package io.lathe.internal.numerics.layers;

import io.lathe.error.BadInputException;
import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphIndex;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.ort.Fallback;
import io.lathe.tensor.DataType;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * The rewritten model, divided into layers. Its shapes stay open, so the layers serve any call.
 *
 * <p>A node that is in no layer, such as one of shape arithmetic, runs with each layer that needs
 * it.
 */
public final class Layering {
  /** Operators that multiply and sum inside, where no operand can be rounded. */
  private static final Set<String> CLOSED_PRODUCTS =
      Set.of(
          "Attention",
          "MultiHeadAttention",
          "GroupQueryAttention",
          "Einsum",
          "LSTM",
          "GRU",
          "RNN",
          "DeformConv",
          "FusedConv",
          "FusedMatMul",
          "FusedGemm",
          "MatMulNBits");

  private final OnnxModel model;
  private final Graph graph;
  private final GraphIndex index;
  private final Set<String> fromContents = new HashSet<>();
  private final List<Layer> layers = new ArrayList<>();

  /**
   * Divides a model.
   *
   * @param specialized the same model with fixed shapes, in which norms and GELU can be found
   * @throws BadInputException if an input is not a tensor
   */
  public Layering(OnnxModel model, OnnxModel specialized) {
    this.model = model;
    this.graph = model.graph();
    this.index = new GraphIndex(model.graph().nodes());
    fromContents.addAll(graph.inputs());
    for (Node node : graph.nodes()) {
      if (!node.is("Shape")
          && !node.is("Size")
          && Subgraphs.reads(node).stream().anyMatch(fromContents::contains)) {
        fromContents.addAll(node.outputs());
      }
    }
    divide(Transformers.recognize(specialized).graph());
  }

  /** Refuses a model whose inputs cannot be handed to single layers. */
  public static void checkInputs(Graph graph) {
    for (String input : graph.inputs()) {
      if (graph.otherTypes().containsKey(input)) {
        throw new BadInputException(
            "modes can be compared only where all inputs are tensors, and '" + input + "' is not");
      }
    }
  }

  public OnnxModel model() {
    return model;
  }

  public List<Layer> layers() {
    return List.copyOf(layers);
  }

  /** Returns the nodes of the original that each layer stands for, by the layer's name. */
  public Map<String, List<String>> origins(OnnxModel original) {
    GraphIndex source = new GraphIndex(original.graph().nodes());
    Set<String> known = new HashSet<>();
    Set<String> claimed = new HashSet<>();
    Map<String, List<String>> origins = new HashMap<>();
    for (Layer layer : layers) {
      origins.put(
          layer.name(),
          source.upstream(layer.outputs(), known).stream()
              .map(Node::name)
              .filter(claimed::add)
              .toList());
      known.addAll(layer.outputs());
    }
    return origins;
  }

  /** Returns the nodes whose inner arithmetic no simulated mode reaches. */
  public List<Node> beyondSimulation() {
    return graph.nodes().stream()
        .filter(node -> node.outputs().stream().anyMatch(fromContents::contains))
        .filter(
            node ->
                CLOSED_PRODUCTS.contains(node.op())
                    || !Subgraphs.of(node).isEmpty()
                    || type(node.output())
                        .map(type -> type.isFloat() && type != DataType.FLOAT32)
                        .orElse(true))
        .toList();
  }

  /** Returns the norms and other vector functions that have no approximate form. */
  public List<Node> beyondApproximation() {
    return layers.stream()
        .filter(layer -> layer.measured() && layer.function().isEmpty())
        .map(layer -> layer.nodes().getLast())
        .filter(node -> node.op().matches("(?!Batch).*Normalization|.+Gelu|LogSoftmax|Swish|Sqrt"))
        .toList();
  }

  Optional<DataType> type(String value) {
    return graph.type(value).map(TensorType::dataType);
  }

  private void divide(Graph recognized) {
    Map<String, Node> fused = new HashMap<>();
    recognized.nodes().stream()
        .filter(node -> node.domain().equals(Transformers.DOMAIN))
        .forEach(node -> fused.put(node.output(), node));
    Set<String> results = Set.copyOf(graph.outputs());
    Predicate<String> used = value -> results.contains(value) || index.useCount(value) > 0;

    // From the end, so that a function claims its inner nodes before they become layers.
    Set<String> claimed = new HashSet<>();
    for (Node node : graph.nodes().reversed()) {
      List<String> outputs = node.outputs().stream().filter(used).filter(this::isBoundary).toList();
      if (claimed.contains(node.name()) || outputs.isEmpty()) {
        continue;
      }
      Optional<Layer> function =
          Optional.ofNullable(fused.get(node.output()))
              .flatMap(each -> VectorFunction.of(each, recognized, model.opset()))
              .flatMap(each -> function(node, each))
              .or(() -> silu(node).flatMap(each -> function(node, each)))
              .or(
                  () ->
                      VectorFunction.of(node, graph, model.opset())
                          .flatMap(each -> function(node, each)))
              .filter(layer -> layer.outputs().equals(outputs));
      boolean measured = fromContents.contains(outputs.getFirst()) && isFloat(outputs.getFirst());
      Layer layer =
          function.orElse(
              new Layer(
                  node.name(), node.op(), List.of(node), outputs, measured, Optional.empty()));
      layer.nodes().forEach(inner -> claimed.add(inner.name()));
      layers.addFirst(layer);
    }
  }

  /** Makes one layer of the nodes from a function's input to {@code last}, if they stand alone. */
  private Optional<Layer> function(Node last, VectorFunction function) {
    String x = function.input();
    Predicate<String> float32 = value -> type(value).equals(Optional.of(DataType.FLOAT32));
    if (!fromContents.contains(x) || !float32.test(x) || !float32.test(last.output())) {
      return Optional.empty();
    }
    List<Node> nodes =
        index.upstream(List.of(last.output()), Set.of(x)).stream()
            .filter(node -> node.outputs().stream().anyMatch(fromContents::contains))
            .toList();
    Layer layer =
        new Layer(
            last.name(), function.op(), nodes, List.of(last.output()), true, Optional.of(function));
    boolean alone =
        layer.operands().stream()
                .allMatch(value -> value.equals(x) || !fromContents.contains(value))
            && nodes.stream()
                .filter(node -> !node.name().equals(last.name()))
                .map(Node::output)
                .allMatch(
                    inner ->
                        !graph.outputs().contains(inner)
                            && index.readers(inner).size()
                                == nodes.stream().filter(n -> n.inputs().contains(inner)).count());
    return alone ? Optional.of(layer) : Optional.empty();
  }

  private Optional<VectorFunction> silu(Node node) {
    return node.inputs().stream()
        .filter(_ -> node.is("Mul"))
        .flatMap(gate -> index.producer(gate).stream())
        .filter(gate -> gate.is("Sigmoid") && node.inputs().contains(gate.input(0)))
        .findFirst()
        .map(gate -> VectorFunction.silu(gate.input(0)));
  }

  private boolean isBoundary(String value) {
    return type(value).filter(Fallback::carries).isPresent()
        && (isFloat(value) || fromContents.contains(value));
  }

  private boolean isFloat(String value) {
    return type(value).filter(DataType::isFloat).isPresent();
  }
}
