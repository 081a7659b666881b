package io.lathe.internal.graph;

import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * A model whose overridable initializers are required inputs, which are fed their defaults. No
 * optimization can then take a default for a constant.
 */
public final class InputAdapter {
  private final Map<String, Tensor> defaults = new HashMap<>();
  private final OnnxModel model;

  public InputAdapter(OnnxModel original) {
    Graph graph = original.graph();
    Map<String, Tensor> initializers = new LinkedHashMap<>(graph.initializers());
    Map<String, TensorType> types = new LinkedHashMap<>(graph.types());
    for (String name : graph.inputs()) {
      if (initializers.containsKey(name)) {
        types.put(name, graph.type(name).orElseThrow());
        defaults.put(name, initializers.remove(name));
      }
    }
    model = original.withGraph(graph.withInputs(graph.inputs(), initializers).withTypes(types));
  }

  /** Whether a call overrides an initializer. */
  public static boolean isNeeded(Graph graph, Map<String, Tensor> inputs) {
    return inputs.keySet().stream().anyMatch(graph.initializers()::containsKey);
  }

  public OnnxModel model() {
    return model;
  }

  /** Returns the inputs of {@link #model} for a call to the original. */
  public Map<String, Tensor> adapt(Map<String, Tensor> inputs) {
    Map<String, Tensor> feeds = new HashMap<>(defaults);
    feeds.putAll(inputs);
    return feeds;
  }
}
