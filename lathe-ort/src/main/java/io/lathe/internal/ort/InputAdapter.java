package io.lathe.internal.ort;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * A model changed to take the inputs that ONNX Runtime's Java API cannot pass.
 *
 * <p>The API refuses to override an initializer, so such inputs become required, and are fed their
 * defaults. It has no unsigned types above 8 bits, so those come in as signed ones with the same
 * bits, and are cast back.
 */
final class InputAdapter {
  private static final Map<DataType, DataType> SIGNED =
      Map.of(
          DataType.UINT16, DataType.INT16,
          DataType.UINT32, DataType.INT32,
          DataType.UINT64, DataType.INT64);

  private final Map<String, Tensor> defaults = new HashMap<>();
  private final Map<String, String> signedNames = new HashMap<>();
  private final OnnxModel model;

  InputAdapter(OnnxModel original) {
    Graph graph = original.graph();
    Map<String, Tensor> initializers = new LinkedHashMap<>(graph.initializers());
    Map<String, TensorType> types = new LinkedHashMap<>(graph.types());
    List<String> inputs = new ArrayList<>();
    List<Node> nodes = new ArrayList<>();
    for (String name : graph.inputs()) {
      TensorType type = graph.type(name).orElseThrow();
      DataType signed = SIGNED.get(type.dataType());
      if (initializers.containsKey(name)
          && (signed != null || OrtTensors.canFeed(type.dataType()))) {
        defaults.put(name, initializers.remove(name));
        types.put(name, type);
      }
      if (signed == null) {
        inputs.add(name);
        continue;
      }
      String outer = "lathe.signed." + name;
      signedNames.put(name, outer);
      inputs.add(outer);
      types.put(outer, new TensorType(signed, type.dims()));
      Map<String, Attribute> to = Map.of("to", new Attribute.Int(type.dataType().onnxCode()));
      nodes.add(new Node(outer, "", "Cast", List.of(outer), List.of(name), to));
    }
    nodes.addAll(graph.nodes());
    model =
        original.withGraph(
            graph.withInputs(inputs, initializers).withNodes(nodes).withTypes(types));
  }

  /** Whether a call cannot go to the model as it is. */
  static boolean isNeeded(Graph graph, Map<String, Tensor> inputs) {
    return inputs.keySet().stream().anyMatch(graph.initializers()::containsKey)
        || inputs.values().stream().map(Tensor::dataType).anyMatch(SIGNED::containsKey);
  }

  OnnxModel model() {
    return model;
  }

  /** Returns the inputs of {@link #model} for a call to the original. */
  Map<String, Tensor> adapt(Map<String, Tensor> inputs) {
    Map<String, Tensor> feeds = new HashMap<>(defaults);
    feeds.putAll(inputs);
    signedNames.forEach(
        (name, outer) -> {
          Tensor tensor = Objects.requireNonNull(feeds.remove(name));
          DataType signed = Objects.requireNonNull(SIGNED.get(tensor.dataType()));
          feeds.put(outer, Tensor.wrap(signed, tensor.shape(), tensor.data()));
        });
    return feeds;
  }
}
