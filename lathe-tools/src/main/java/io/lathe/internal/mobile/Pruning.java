package io.lathe.internal.mobile;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/**
 * Magnitude pruning of convolutions and matrix products. Each layer is pruned by itself, as the
 * sizes of different layers' weights say nothing about each other once norms are folded in.
 */
final class Pruning {
  private static final int NO_AXIS = -1;

  private final OnnxModel model;
  private final Graph graph;
  private final Sparsity sparsity;

  /** The axis of input channels on which all that read a value agree. */
  private final Map<String, Integer> axes = new HashMap<>();

  /** The name of each weight, by its first reader, which stands for all that share it. */
  private final Map<String, String> weights = new LinkedHashMap<>();

  private final Map<String, String> dense = new LinkedHashMap<>();
  private final Map<String, Tensor> pruned = new HashMap<>();

  Pruning(OnnxModel model, Sparsity sparsity) {
    this.model = model;
    this.graph = model.graph();
    this.sparsity = sparsity;
    graph.outputs().forEach(value -> read(value, NO_AXIS));
    for (Node node : graph.nodes()) {
      Subgraphs.captures(node).forEach(value -> read(value, NO_AXIS));
      for (int i = 0; i < node.inputs().size(); i++) {
        read(node.inputs().get(i), i == 1 ? channelAxis(node) : NO_AXIS);
      }
    }
    for (Node node : graph.nodes()) {
      if (channelAxis(node) != NO_AXIS && !weights.containsValue(node.input(1))) {
        obstacle(node)
            .ifPresentOrElse(
                reason -> dense.put(node.name(), reason),
                () -> weights.put(node.name(), node.input(1)));
      }
    }
  }

  /** Returns the layers that can be pruned, in the graph's order. */
  List<String> layers() {
    return List.copyOf(weights.keySet());
  }

  /** Returns why each other layer with weights cannot. */
  Map<String, String> dense() {
    return dense;
  }

  /** Returns the model with all layers pruned but those that are kept. */
  OnnxModel without(Set<String> kept) {
    Map<String, Tensor> initializers = new LinkedHashMap<>(graph.initializers());
    weights.forEach(
        (layer, weight) -> {
          if (!kept.contains(layer)) {
            initializers.put(weight, pruned.computeIfAbsent(weight, this::prune));
          }
        });
    return model.withGraph(graph.withInputs(graph.inputs(), initializers));
  }

  /** Returns the share of zeros in the weights of a model's convolutions and matrix products. */
  static double zeros(Graph graph) {
    long zeros = 0;
    long all = 0;
    for (Tensor weight :
        graph.nodes().stream()
            .filter(NodeContext::isProduct)
            .flatMap(node -> graph.constant(node.input(1)).stream())
            .distinct()
            .toList()) {
      long size = weight.shape().size();
      all += size;
      for (long i = 0; i < size; i++) {
        zeros += weight.getDouble(i) == 0 ? 1 : 0;
      }
    }
    return all == 0 ? 0 : (double) zeros / (double) all;
  }

  private void read(String value, int axis) {
    axes.merge(value, axis, (a, b) -> a.equals(b) ? a : NO_AXIS);
  }

  private int channelAxis(Node node) {
    Tensor weight = NodeContext.isProduct(node) ? graph.initializers().get(node.input(1)) : null;
    if (weight == null || weight.shape().rank() < 2) {
      return NO_AXIS;
    }
    return switch (node.op()) {
      case "Conv" -> 1;
      case "Gemm" -> node.intAttribute("transB", 0) == 0 ? 0 : 1;
      case "MatMul" -> weight.shape().rank() - 2;
      default -> 0;
    };
  }

  private Optional<String> obstacle(Node node) {
    String name = node.input(1);
    Tensor weight = graph.constant(name).orElse(null);
    if (weight == null) {
      return Optional.of("a call may override its weights");
    }
    if (weight.dataType() != DataType.FLOAT32) {
      return Optional.of("its weights are not float32");
    }
    int axis = Objects.requireNonNull(axes.get(name));
    if (axis == NO_AXIS) {
      return Optional.of("its weights have another use too");
    }
    long groups = node.intAttribute("group", 1);
    // A transposed convolution's axis holds the channels of all groups, and a Conv's of one.
    long channels = weight.shape().dim(axis) / (node.is("ConvTranspose") ? Math.max(groups, 1) : 1);
    if (groups > 1 && channels == 1) {
      return Optional.of("depthwise");
    }
    return channels % sparsity.group() == 0
        ? Optional.empty()
        : Optional.of("its input channels are no multiple of " + sparsity.group());
  }

  private Tensor prune(String name) {
    Tensor weight = graph.constant(name).orElseThrow();
    Shape shape = weight.shape();
    long stride = 1;
    for (int axis = Objects.requireNonNull(axes.get(name)) + 1; axis < shape.rank(); axis++) {
      stride *= shape.dim(axis);
    }
    float[] values = weight.toFloats();
    sparsity.apply(values, Math.toIntExact(stride));
    return Tensor.of(shape, values);
  }
}
