package io.lathe.internal.graph;

import io.lathe.tensor.Dim;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The axes of a model's inputs that share a name. Exporters give one name to axes that need not be
 * equal, such as a batch of images and their one time step, and runtimes optimize as if they were.
 */
public final class Symbols {
  private record Axis(String input, int axis) {
    long sizeIn(Map<String, Tensor> call) {
      Tensor tensor = call.get(input);
      return tensor == null || axis >= tensor.shape().rank() ? -1 : tensor.shape().dim(axis);
    }
  }

  private final List<List<Axis>> shared;

  public Symbols(Graph graph) {
    Map<String, List<Axis>> byName = new HashMap<>();
    for (String input : graph.inputs()) {
      List<Dim> dims = graph.type(input).flatMap(TensorType::dims).orElse(List.of());
      for (int axis = 0; axis < dims.size(); axis++) {
        if (dims.get(axis) instanceof Dim.Symbol(String name)) {
          byName.computeIfAbsent(name, _ -> new ArrayList<>()).add(new Axis(input, axis));
        }
      }
    }
    shared = byName.values().stream().filter(axes -> axes.size() > 1).toList();
  }

  /** Whether a call gives one name two sizes. */
  public boolean differIn(Map<String, Tensor> call) {
    for (List<Axis> axes : shared) {
      long seen = -1;
      for (Axis axis : axes) {
        long size = axis.sizeIn(call);
        if (size >= 0 && seen >= 0 && size != seen) {
          return true;
        }
        seen = Math.max(seen, size);
      }
    }
    return false;
  }

  /** Returns a graph whose open axes have no names, in its subgraphs either. */
  public static Graph erased(Graph graph) {
    Map<String, TensorType> types = new LinkedHashMap<>(graph.types());
    types.replaceAll(
        (_, type) -> new TensorType(type.dataType(), type.dims().map(Symbols::erased)));
    return graph
        .withTypes(types)
        .withNodes(
            graph.nodes().stream().map(node -> Subgraphs.map(node, Symbols::erased)).toList());
  }

  private static List<Dim> erased(List<Dim> dims) {
    return dims.stream().map(dim -> dim instanceof Dim.Symbol ? new Dim.Unknown() : dim).toList();
  }
}
