package io.lathe.internal.compress;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Optional;

/**
 * A node with constant float32 weights: a convolution, a product, or a look-up in an embedding.
 *
 * @param weightName the initializer that holds the weights
 * @param axis the axis of the weights along which each slice, a channel, gets a scale of its own
 */
record QuantizableLayer(Node node, Kind kind, String weightName, Tensor weights, int axis) {
  /** A smaller table is more likely a list of constants than an embedding. */
  private static final long SMALLEST_EMBEDDING = 1 << 14;

  enum Kind {
    CONVOLUTION,
    PRODUCT,
    EMBEDDING
  }

  /** Returns the layers of the main graph, in order. The bodies of If and Loop are left alone. */
  static List<QuantizableLayer> in(Graph graph) {
    return graph.nodes().stream().flatMap(node -> of(node, graph).stream()).toList();
  }

  private static Optional<QuantizableLayer> of(Node node, Graph graph) {
    int slot = node.is("Gather") ? 0 : 1;
    if (!node.hasInput(slot) || (node.hasInput(2) && graph.constant(node.input(2)).isEmpty())) {
      return Optional.empty();
    }
    String name = node.input(slot);
    return graph
        .constant(name)
        .filter(weights -> weights.dataType() == DataType.FLOAT32 && weights.shape().size() > 0)
        .flatMap(weights -> of(node, name, weights))
        .filter(
            layer ->
                layer.hasPlainBias(graph) && !layer.isWidened(graph) && isFinite(layer.weights()));
  }

  private static Optional<QuantizableLayer> of(Node node, String name, Tensor weights) {
    Shape shape = weights.shape();
    if (node.is("Conv") && shape.rank() > 2) {
      return Optional.of(new QuantizableLayer(node, Kind.CONVOLUTION, name, weights, 0));
    }
    if (shape.rank() != 2) {
      return Optional.empty();
    }
    if (node.is("MatMul") || isPlainGemm(node)) {
      int axis = node.intAttribute("transB", 0) == 0 ? 1 : 0;
      return Optional.of(new QuantizableLayer(node, Kind.PRODUCT, name, weights, axis));
    }
    return node.is("Gather")
            && node.intAttribute("axis", 0) == 0
            && shape.size() >= SMALLEST_EMBEDDING
        ? Optional.of(new QuantizableLayer(node, Kind.EMBEDDING, name, weights, 0))
        : Optional.empty();
  }

  private static boolean isPlainGemm(Node node) {
    return node.is("Gemm")
        && node.intAttribute("transA", 0) == 0
        && node.floatAttribute("alpha", 1) == 1
        && node.floatAttribute("beta", 1) == 1;
  }

  private boolean hasPlainBias(Graph graph) {
    return bias(graph)
        .map(b -> b.shape().size() == channels() && isRow(b.shape()) && isFinite(b))
        .orElse(true);
  }

  /** ONNX Runtime takes a row that is added to a single column for its bias, and then fails. */
  private boolean isWidened(Graph graph) {
    return node.is("MatMul")
        && channels() == 1
        && graph.nodes().stream()
            .filter(add -> add.is("Add") && add.inputs().contains(node.output()))
            .flatMap(add -> add.inputs().stream().flatMap(value -> graph.constant(value).stream()))
            .anyMatch(row -> row.shape().size() > 1);
  }

  private static boolean isRow(Shape shape) {
    return shape.rank() > 0 && shape.dim(-1) == shape.size();
  }

  private static boolean isFinite(Tensor tensor) {
    for (float value : tensor.toFloats()) {
      if (!Float.isFinite(value)) {
        return false;
      }
    }
    return true;
  }

  String name() {
    return node.name();
  }

  int channels() {
    return Math.toIntExact(weights.shape().dim(axis));
  }

  /** Returns how many weights each channel has. */
  int depth() {
    return Math.toIntExact(weights.shape().size() / channels());
  }

  /** Returns the weights, one row for each channel. */
  float[][] rows() {
    float[] all = weights.toFloats();
    int channels = channels();
    int depth = depth();
    float[][] rows = new float[channels][depth];
    for (int channel = 0; channel < channels; channel++) {
      for (int k = 0; k < depth; k++) {
        rows[channel][k] = all[axis == 0 ? channel * depth + k : k * channels + channel];
      }
    }
    return rows;
  }

  Optional<Tensor> bias(Graph graph) {
    return node.hasInput(2) ? graph.constant(node.input(2)) : Optional.empty();
  }

  /** Returns the axis of the input that the weights sum over. */
  int inputAxis() {
    return kind == Kind.CONVOLUTION ? 1 : -1;
  }
}
