package io.lathe.model;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.util.Internal;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A model's inputs and outputs, in its own order. */
public record Signature(List<Port> inputs, List<Port> outputs) {
  public Signature {
    inputs = List.copyOf(inputs);
    outputs = List.copyOf(outputs);
  }

  @Internal
  public static Signature of(Graph graph) {
    return new Signature(
        graph.inputs().stream()
            .map(name -> port(graph, name, graph.initializers().containsKey(name)))
            .toList(),
        graph.outputs().stream().map(name -> port(graph, name, false)).toList());
  }

  private static Port port(Graph graph, String name, boolean optional) {
    return new Port(name, graph.type(name).orElseThrow(() -> notATensor(graph, name)), optional);
  }

  private static BadInputException notATensor(Graph graph, String name) {
    String port = (graph.inputs().contains(name) ? "input '" : "output '") + name + "'";
    if (!graph.otherTypes().containsKey(name)) {
      return new BadInputException(port + " has no declared type");
    }
    boolean zipMap =
        graph.nodes().stream()
            .anyMatch(node -> node.op().equals("ZipMap") && node.outputs().contains(name));
    return new BadInputException(
        port
            + " is a sequence, a map or another value that is not a tensor, so Lathe can rewrite this model but not run it: "
            + (zipMap
                ? "export it without ZipMap, in skl2onnx by options={'zipmap': False}"
                : "export it with tensors as its inputs and outputs"));
  }

  /**
   * Checks a call's names, types and shapes against the model's.
   *
   * @throws BadInputException naming the first input at fault
   */
  public void check(Map<String, Tensor> tensors) {
    Map<String, TensorType> types = new LinkedHashMap<>();
    tensors.forEach((name, tensor) -> types.put(name, tensor.type()));
    checkTypes(types);
  }

  /** Does what {@link #check} does, given the inputs' types. */
  @Internal
  public void checkTypes(Map<String, TensorType> given) {
    for (String name : given.keySet()) {
      if (inputs.stream().noneMatch(port -> port.name().equals(name))) {
        throw new BadInputException("the model has no input '" + name + "'; it takes " + inputs);
      }
    }
    for (Port port : inputs) {
      TensorType type = given.get(port.name());
      if (type == null && !port.optional()) {
        throw new BadInputException("input '" + port.name() + "' (" + port.type() + ") is missing");
      }
      if (type != null && !fits(type, port.type())) {
        throw new BadInputException(
            "input '" + port.name() + "' is " + type + ", but the model takes " + port.type());
      }
    }
  }

  private static boolean fits(TensorType given, TensorType declared) {
    if (given.dataType() != declared.dataType()) {
      return false;
    }
    if (declared.dims().isEmpty()) {
      return true;
    }
    List<Dim> want = declared.dims().orElseThrow();
    List<Dim> have = given.dims().orElseThrow();
    if (want.size() != have.size()) {
      return false;
    }
    for (int axis = 0; axis < want.size(); axis++) {
      if (want.get(axis) instanceof Dim.Fixed fixed && !fixed.equals(have.get(axis))) {
        return false;
      }
    }
    return true;
  }
}
