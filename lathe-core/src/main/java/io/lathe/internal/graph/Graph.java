package io.lathe.internal.graph;

import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * An immutable dataflow graph, in which each value has one name and one definition.
 *
 * @param inputs in the model's order; one that is also an initializer may be left out of a call
 * @param nodes in topological order
 * @param types what is known of each tensor value: inputs, outputs and all between
 * @param otherTypes the declared types of values that are not tensors, such as sequences
 */
public record Graph(
    String name,
    List<String> inputs,
    List<String> outputs,
    List<Node> nodes,
    Map<String, Tensor> initializers,
    Map<String, TensorType> types,
    Map<String, Opaque> otherTypes) {

  public Graph {
    inputs = List.copyOf(inputs);
    outputs = List.copyOf(outputs);
    nodes = List.copyOf(nodes);
    initializers = Collections.unmodifiableMap(new LinkedHashMap<>(initializers));
    types = Collections.unmodifiableMap(new LinkedHashMap<>(types));
    otherTypes = Collections.unmodifiableMap(new LinkedHashMap<>(otherTypes));
  }

  /** Returns what is known of a value's type. */
  public Optional<TensorType> type(String value) {
    return Optional.ofNullable(types.get(value))
        .or(() -> Optional.ofNullable(initializers.get(value)).map(Tensor::type));
  }

  /** Returns a value's contents if no call can change them. */
  public Optional<Tensor> constant(String value) {
    return Optional.ofNullable(initializers.get(value)).filter(_ -> !inputs.contains(value));
  }

  /** Returns the size of the initializers together. */
  public long weightBytes() {
    return initializers.values().stream().mapToLong(weight -> weight.data().byteSize()).sum();
  }

  public Graph withNodes(List<Node> changed) {
    return new Graph(name, inputs, outputs, changed, initializers, types, otherTypes);
  }

  /** Returns this graph with another division of its sources into inputs and initializers. */
  public Graph withInputs(List<String> changed, Map<String, Tensor> changedInitializers) {
    return new Graph(name, changed, outputs, nodes, changedInitializers, types, otherTypes);
  }

  public Graph withOutputs(List<String> changed) {
    return new Graph(name, inputs, changed, nodes, initializers, types, otherTypes);
  }

  public Graph withTypes(Map<String, TensorType> changed) {
    return new Graph(name, inputs, outputs, nodes, initializers, changed, otherTypes);
  }
}
