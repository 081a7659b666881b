package io.lathe.internal.mobile;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Moves uint8 activations to int8, the only type that XNNPACK takes with int8 weights. Bytes and
 * zero points both drop by 128, so every value stays what it was.
 */
final class SignedActivations {
  private SignedActivations() {}

  static OnnxModel of(OnnxModel model) {
    Graph graph = model.graph();
    Map<String, String> zeroOfBytes = new HashMap<>();
    Set<String> pinned = new HashSet<>(graph.outputs());
    for (Node node : graph.nodes()) {
      if (node.is("QuantizeLinear")
          && node.hasInput(2)
          && !node.attributes().containsKey("output_dtype")) {
        zeroOfBytes.put(node.output(), node.input(2));
      } else if (!(node.is("DequantizeLinear")
          && node.hasInput(2)
          && node.input(2).equals(zeroOfBytes.get(node.input(0))))) {
        pinned.addAll(node.inputs());
        pinned.addAll(Subgraphs.captures(node));
      }
    }
    Set<String> zeros = new HashSet<>(zeroOfBytes.values());
    zeroOfBytes.forEach(
        (bytes, zero) -> {
          if (pinned.contains(bytes) || pinned.contains(zero)) {
            zeros.remove(zero);
          }
        });
    Map<String, Tensor> initializers = new LinkedHashMap<>(graph.initializers());
    var types = new LinkedHashMap<>(graph.types());
    zeroOfBytes.forEach(
        (bytes, zero) ->
            graph
                .constant(zero)
                .filter(t -> zeros.contains(zero) && t.dataType() == DataType.UINT8)
                .ifPresent(
                    unsigned -> {
                      initializers.put(zero, shifted(unsigned));
                      List.of(bytes, zero).forEach(types::remove);
                    }));
    return ShapeInference.infer(
        model.withGraph(graph.withInputs(graph.inputs(), initializers).withTypes(types)));
  }

  private static Tensor shifted(Tensor unsigned) {
    Shape shape = unsigned.shape();
    Tensor signed = Tensor.zeros(DataType.INT8, shape);
    for (long i = 0; i < shape.size(); i++) {
      signed.data().set(JAVA_BYTE, i, (byte) (unsigned.getLong(i) - 128));
    }
    return signed;
  }
}
