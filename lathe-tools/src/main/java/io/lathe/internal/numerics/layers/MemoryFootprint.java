package io.lathe.internal.numerics.layers;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.tensor.DataType;
import io.lathe.tensor.TensorType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The memory that a mode needs, counted from its formats. What a simulation itself takes would say
 * nothing of that.
 *
 * @param liveBytes the activations that are alive during each layer, by its name
 */
public record MemoryFootprint(long weightBytes, Map<String, Long> liveBytes) {
  public long peakBytes() {
    return weightBytes + liveBytes.values().stream().mapToLong(Long::longValue).max().orElse(0);
  }

  /** Counts for a call whose inputs and layers' results had these types. */
  public static MemoryFootprint of(LayeredPlan plan, Map<String, TensorType> types) {
    Graph graph = plan.ownGraph();
    List<LayerStep> steps = plan.steps();
    Map<String, Double> bits = quantized(graph);
    Map<String, Integer> born = new HashMap<>();
    Map<String, Integer> last = new HashMap<>();
    for (int i = 0; i < steps.size(); i++) {
      Layer layer = steps.get(i).layer();
      steps.get(i).weightBits().forEach((weight, width) -> bits.merge(weight, width, Math::max));
      for (String value : layer.operands()) {
        last.put(value, i);
      }
      for (String value : layer.outputs()) {
        born.put(value, i);
        bits.putIfAbsent(value, plan.simulation().result(layer).bits());
      }
    }
    graph.outputs().forEach(output -> last.put(output, steps.size() - 1));

    long[] change = new long[steps.size() + 1];
    types.forEach(
        (value, type) -> {
          int from = born.getOrDefault(value, 0);
          long bytes = bytes(value, type, bits);
          change[from] += bytes;
          change[last.getOrDefault(value, from) + 1] -= bytes;
        });
    Map<String, Long> live = new HashMap<>();
    long alive = 0;
    for (int i = 0; i < steps.size(); i++) {
      alive += change[i];
      live.put(steps.get(i).layer().name(), alive);
    }
    long weights =
        graph.initializers().entrySet().stream()
            .mapToLong(weight -> bytes(weight.getKey(), weight.getValue().type(), bits))
            .sum();
    return new MemoryFootprint(weights, live);
  }

  /** A runtime holds in 8 bits an activation that is only quantized, or has just been. */
  private static Map<String, Double> quantized(Graph graph) {
    Map<String, Boolean> narrow = new HashMap<>();
    graph.outputs().forEach(output -> narrow.put(output, false));
    for (Node node : graph.nodes().reversed()) {
      if (node.is("DequantizeLinear")) {
        narrow.put(node.output(), true);
      }
      // A Relu before a quantization is a part of it.
      boolean quantizes =
          node.is("QuantizeLinear")
              || (node.is("Relu") && narrow.getOrDefault(node.output(), false));
      Subgraphs.reads(node).forEach(value -> narrow.merge(value, quantizes, Boolean::logicalAnd));
    }
    Map<String, Double> bits = new HashMap<>();
    narrow.forEach(
        (value, eight) -> {
          if (eight
              && !graph.initializers().containsKey(value)
              && !graph.inputs().contains(value)) {
            bits.put(value, (double) Byte.SIZE);
          }
        });
    return bits;
  }

  private static long bytes(String value, TensorType type, Map<String, Double> bits) {
    long size = type.shape().orElseThrow().size();
    Double width = bits.get(value);
    return width == null || type.dataType() != DataType.FLOAT32
        ? type.dataType().byteSize(size)
        : (long) Math.ceil((double) size * width / Byte.SIZE);
  }
}
