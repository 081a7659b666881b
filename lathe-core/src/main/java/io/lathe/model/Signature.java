package io.lathe.model;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.onnx.Container;
import io.lathe.internal.util.Internal;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** A model's inputs and outputs, in its own order. */
public record Signature(List<Port> inputs, List<Port> outputs) {
  public Signature {
    inputs = List.copyOf(inputs);
    outputs = List.copyOf(outputs);
  }

  /**
   * Returns a graph's inputs and outputs.
   *
   * @hidden
   */
  @Internal
  public static Signature of(Graph graph) {
    return new Signature(
        ports(graph, graph.inputs(), "input"), ports(graph, graph.outputs(), "output"));
  }

  private static List<Port> ports(Graph graph, List<String> names, String side) {
    List<Port> ports = new ArrayList<>();
    for (String name : names) {
      Container container = Container.of(graph, name).orElse(null);
      if (container == null) {
        TensorType type = graph.type(name).orElseThrow(() -> untyped(graph, side, name));
        ports.add(
            new Port(name, type, side.equals("input") && graph.initializers().containsKey(name)));
        continue;
      }
      for (String other : names) {
        if (!other.equals(name) && claims(container, other)) {
          throw new BadInputException(
              "%s '%s' has the name of a part of '%s': rename one of them"
                  .formatted(side, other, name));
        }
      }
      container
          .ports()
          .forEach((part, type) -> ports.add(new Port(part, type, container.optional())));
    }
    return ports;
  }

  private static boolean claims(Container container, String name) {
    return container.ports().containsKey(name)
        || sequencePort(name).filter(container.ports()::containsKey).isPresent();
  }

  private static Optional<String> sequencePort(String part) {
    return Container.sequenceOf(part).map(sequence -> sequence + Container.ELEMENTS);
  }

  private static BadInputException untyped(Graph graph, String side, String name) {
    String fault =
        graph.otherTypes().containsKey(name)
            ? "is not a dense tensor, nor a sequence, a map or an optional of them, so Lathe can rewrite this model but not run it"
            : "has no declared type";
    return new BadInputException("%s '%s' %s".formatted(side, name, fault));
  }

  /**
   * Returns the input that a tensor of this name is for, or is an element of.
   *
   * @return nothing if the model has no such input
   * @hidden
   */
  @Internal
  public Optional<Port> input(String tensor) {
    return named(tensor).or(() -> sequencePort(tensor).flatMap(this::named));
  }

  private Optional<Port> named(String name) {
    return inputs.stream().filter(port -> port.name().equals(name)).findFirst();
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

  /**
   * Does what {@link #check} does, given the inputs' types.
   *
   * @hidden
   */
  @Internal
  public void checkTypes(Map<String, TensorType> given) {
    Map<Port, Set<String>> elements = new HashMap<>();
    for (String name : given.keySet()) {
      Port port = input(name).orElseThrow(() -> unknown(name));
      if (!port.name().equals(name)) {
        elements.computeIfAbsent(port, _ -> new TreeSet<>()).add(name);
      }
    }
    for (Port port : inputs) {
      TensorType type = given.get(port.name());
      Set<String> parts = elements.isEmpty() ? null : elements.get(port);
      if (parts != null) {
        checkSequence(port, parts, given);
      } else if (type == null && !port.optional()) {
        throw new BadInputException(
            "input '%s' (%s) is missing%s".formatted(port.name(), port.type(), spelling(port)));
      } else if (type != null && !fits(type, port.type())) {
        throw misfit(port.name(), type, port);
      }
    }
  }

  /** ONNX Runtime holds a sequence's elements to their declared type, but not to their shape. */
  private static void checkSequence(Port port, Set<String> parts, Map<String, TensorType> given) {
    Container.Sequence sequence = new Container.Sequence(stem(port), port.optional(), port.type());
    if (sequence.parts(parts).size() != parts.size()) {
      throw new BadInputException("inputs " + parts + " are no whole sequence" + spelling(port));
    }
    for (String name : parts) {
      TensorType type = Objects.requireNonNull(given.get(name));
      if (name.endsWith(Container.EMPTY)) {
        if (type.shape().orElseThrow().size() > 0) {
          throw new BadInputException("input '" + name + "' is not empty" + spelling(port));
        }
      } else if (type.dataType() != port.type().dataType()) {
        throw misfit(name, type, port);
      }
    }
  }

  private static String stem(Port sequence) {
    return sequence.name().substring(0, sequence.name().length() - Container.ELEMENTS.length());
  }

  private static String spelling(Port port) {
    return port.name().endsWith(Container.ELEMENTS)
        ? "; give '%1$s[0]', '%1$s[1]' and so on, or for no elements an empty tensor '%1$s[]'"
            .formatted(stem(port))
        : "";
  }

  private BadInputException unknown(String name) {
    return new BadInputException(
        "the model has no input '%s'; it takes %s%s"
            .formatted(
                name,
                inputs,
                named(name + Container.ELEMENTS).map(Signature::spelling).orElse("")));
  }

  private static BadInputException misfit(String name, TensorType type, Port port) {
    return new BadInputException(
        "input '" + name + "' is " + type + ", but the model takes " + port.type());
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
