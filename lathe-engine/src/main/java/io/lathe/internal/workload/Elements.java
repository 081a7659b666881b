package io.lathe.internal.workload;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.onnx.Container;
import io.lathe.model.Model;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.tensor.Shape;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/** Chooses the elements of each sequence that Lathe has to make up. */
final class Elements {
  private Elements() {}

  /** Returns the signature with an input for each element: those that are named, or else two. */
  static Signature spelledOut(Model model, Set<String> named, Consumer<String> assumptions) {
    Graph graph = model.onnx().graph();
    Signature signature = model.signature();
    List<Port> inputs = new ArrayList<>(signature.inputs());
    for (Container container : Container.among(graph, graph.inputs())) {
      if (container instanceof Container.Sequence sequence) {
        Port all = signature.input(sequence.part(0)).orElseThrow();
        int place = inputs.indexOf(all);
        inputs.remove(place);
        inputs.addAll(place, elements(sequence, named, assumptions));
      }
    }
    return new Signature(inputs, signature.outputs());
  }

  private static List<Port> elements(
      Container.Sequence sequence, Set<String> named, Consumer<String> assumptions) {
    TensorType element = sequence.element();
    List<String> parts = sequence.parts(named);
    if (parts.isEmpty() && !sequence.optional()) {
      assumptions.accept("assumed that the sequence '" + sequence.name() + "' has 2 elements");
      return List.of(
          new Port(sequence.part(0), element, false), new Port(sequence.part(1), element, false));
    }
    TensorType type =
        parts.contains(sequence.name() + Container.EMPTY)
            ? TensorType.of(element.dataType(), Shape.of(0))
            : new TensorType(element.dataType(), Optional.empty());
    return parts.stream().map(part -> new Port(part, type, false)).toList();
  }
}
