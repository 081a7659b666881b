package io.lathe.internal.numerics.layers;

import static java.util.Objects.requireNonNull;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.ort.Piece;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/**
 * One layer in one mode: ONNX Runtime computes it in FP32, between roundings of its operands and
 * its results. It loads nothing until it is first run, and is for one thread at a time.
 */
final class LayerStep implements AutoCloseable {
  private final Layer layer;
  private final OnnxModel slice;
  private final Simulation simulation;

  /** By the names that the nodes read. One value may be two operands, rounded in two ways. */
  private final Map<String, Operand> rounded = new HashMap<>();

  private final List<Node> nodes = new ArrayList<>();
  private final LongAdder weightOverflows = new LongAdder();
  private @Nullable Loaded loaded;

  private record Operand(String value, LayerRounding rounding) {}

  private record Loaded(Piece piece, List<String> inputs) {}

  /** A step's results, and how many values left the format's range on the way to them. */
  record Result(Map<String, Tensor> values, long overflows) {}

  LayerStep(Layer layer, OnnxModel slice, Simulation simulation) {
    this.layer = layer;
    this.slice = slice;
    this.simulation = simulation;
    for (Node node : slice.graph().nodes()) {
      boolean own = layer.nodes().stream().anyMatch(each -> each.name().equals(node.name()));
      nodes.add(own ? withRoundedOperands(node) : node);
    }
  }

  Layer layer() {
    return layer;
  }

  /** Returns the bits in which the mode would store each weight that it rounds. */
  Map<String, Double> weightBits() {
    Map<String, Double> bits = new HashMap<>();
    rounded.values().stream()
        .filter(operand -> slice.graph().initializers().containsKey(operand.value()))
        .forEach(operand -> bits.put(operand.value(), operand.rounding().bits()));
    return bits;
  }

  /**
   * Computes the layer's results.
   *
   * @param stored the results of measured layers, which have rounded them and answered for
   *     overflows
   * @param foreign whether those were computed in another mode
   */
  Result run(Map<String, Tensor> values, Set<String> stored, boolean foreign) {
    LongAdder overflows = new LongAdder();
    Map<String, Tensor> results = new LinkedHashMap<>();
    if (simulation.approximates(layer)) {
      VectorFunction function = layer.function().orElseThrow();
      Tensor x = requireNonNull(values.get(function.input()));
      results.put(layer.outputs().getFirst(), function.apply(x));
    } else {
      Loaded open = load();
      Map<String, Tensor> feeds = new HashMap<>();
      for (String name : open.inputs()) {
        Operand operand = operand(name);
        Tensor tensor = requireNonNull(values.get(operand.value()));
        boolean earlier = stored.contains(operand.value());
        boolean already = earlier && !foreign && operand.rounding() instanceof LayerRounding.Cast;
        LongAdder count = earlier ? new LongAdder() : overflows;
        feeds.put(name, already ? tensor : operand.rounding().apply(tensor, count));
      }
      results.putAll(open.piece().run(feeds));
    }
    LayerRounding rounding = simulation.result(layer);
    results.values().forEach(tensor -> rounding.applyInPlace(tensor, overflows));
    return new Result(results, overflows.sum() + weightOverflows.sum());
  }

  private Node withRoundedOperands(Node node) {
    Graph graph = slice.graph();
    List<String> inputs = new ArrayList<>(node.inputs());
    for (int i = 0; i < inputs.size(); i++) {
      String value = inputs.get(i);
      Tensor constant = graph.initializers().get(value);
      // The √2 of a GELU that is spelled out belongs to the function, and is no weight.
      boolean coefficient =
          layer.nodes().size() > 1 && constant != null && constant.shape().size() == 1;
      LayerRounding rounding = simulation.operand(layer, node, i, constant != null);
      if ((constant != null || graph.inputs().contains(value))
          && !coefficient
          && !(rounding instanceof LayerRounding.None)) {
        String name = "lathe.rounded.%s.%s".formatted(layer.isProduct() ? i : 0, value);
        rounded.put(name, new Operand(value, rounding));
        inputs.set(i, name);
      }
    }
    return node.withInputs(inputs);
  }

  private Operand operand(String name) {
    return rounded.getOrDefault(name, new Operand(name, new LayerRounding.None()));
  }

  private Loaded load() {
    if (loaded == null) {
      Graph graph = slice.graph();
      Set<String> read = new LinkedHashSet<>(graph.outputs());
      nodes.forEach(node -> read.addAll(Subgraphs.reads(node)));
      Map<String, TensorType> types = new LinkedHashMap<>();
      Map<String, Tensor> weights = new LinkedHashMap<>();
      for (String name : read) {
        Operand operand = operand(name);
        Tensor weight = graph.initializers().get(operand.value());
        if (weight != null) {
          weights.put(name, operand.rounding().apply(weight, weightOverflows));
        } else if (graph.inputs().contains(operand.value())) {
          types.put(name, graph.type(operand.value()).orElseThrow());
        }
      }
      List<String> inputs = List.copyOf(types.keySet());
      Graph part =
          new Graph(
              graph.name(), inputs, graph.outputs(), nodes, weights, types, graph.otherTypes());
      loaded = new Loaded(new Piece(slice.withGraph(part), layer.isProduct()), inputs);
    }
    return loaded;
  }

  @Override
  public void close() {
    if (loaded != null) {
      loaded.piece().close();
      loaded = null;
    }
  }
}
