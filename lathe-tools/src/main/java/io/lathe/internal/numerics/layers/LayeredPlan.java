package io.lathe.internal.numerics.layers;

import static java.util.Objects.requireNonNull;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphIndex;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.util.CallGate;
import io.lathe.model.Signature;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * A model in one mode, run a layer at a time. Every mode has a step for each layer, so that any two
 * can be compared. Calls take turns.
 */
public final class LayeredPlan implements Plan {
  private final Graph graph;
  private final Signature signature;
  private final Simulation simulation;
  private final OnnxModel own;
  private final List<LayerStep> steps = new ArrayList<>();
  private final Set<String> borrowed = new HashSet<>();
  private final Set<String> stored = new HashSet<>();
  private final Map<String, Integer> lastUse = new HashMap<>();
  private final CallGate gate = new CallGate();

  /** Hears of each measured layer as it ends. */
  public interface Observer {
    void ran(Layer layer, Map<String, Tensor> results, long nanos);
  }

  /**
   * Prepares the steps.
   *
   * @param own the mode's graph, in which a value that has a layer's name is that layer's result
   */
  public LayeredPlan(Layering layering, OnnxModel own, Simulation simulation) {
    this.graph = layering.model().graph();
    this.signature = Signature.of(graph);
    this.simulation = simulation;
    this.own = own;
    LayerSlicer mine = new LayerSlicer(own);
    GraphIndex index = new GraphIndex(own.graph().nodes());
    LayerSlicer baseline = new LayerSlicer(layering.model());
    Map<String, DataType> known = new HashMap<>();
    graph.inputs().forEach(input -> known.put(input, layering.type(input).orElseThrow()));
    for (Layer layer : layering.layers()) {
      boolean present = layer.outputs().stream().allMatch(v -> index.producer(v).isPresent());
      if (!present) {
        borrowed.add(layer.name());
      }
      add(layer, (present ? mine : baseline).slice(layer.outputs(), known));
      layer.outputs().forEach(value -> known.put(value, layering.type(value).orElseThrow()));
      if (layer.measured()) {
        stored.addAll(layer.outputs());
      }
    }
    List<String> rest = graph.outputs().stream().filter(v -> !known.containsKey(v)).toList();
    if (!rest.isEmpty()) {
      add(new Layer("", "", List.of(), rest, false, Optional.empty()), mine.slice(rest, known));
    }
    graph.outputs().forEach(output -> lastUse.put(output, steps.size()));
  }

  private void add(Layer layer, OnnxModel slice) {
    layer.outputs().forEach(value -> lastUse.put(value, steps.size()));
    slice.graph().inputs().forEach(value -> lastUse.put(value, steps.size()));
    steps.add(new LayerStep(layer, slice, simulation));
  }

  @Override
  public Signature signature() {
    return signature;
  }

  @Override
  public Tensors run(Map<String, Tensor> inputs) {
    return run(inputs, (_, _, _) -> {});
  }

  public Tensors run(Map<String, Tensor> inputs, Observer observer) {
    return gate.call(() -> Tensors.of(compute(inputs, observer)));
  }

  private synchronized Map<String, Tensor> compute(Map<String, Tensor> inputs, Observer observer) {
    Map<String, Tensor> values = start(inputs);
    for (int i = 0; i < steps.size(); i++) {
      Layer layer = steps.get(i).layer();
      long start = System.nanoTime();
      Map<String, Tensor> results = step(i, values).values();
      if (reports(layer)) {
        observer.ran(layer, results, System.nanoTime() - start);
      }
      values.putAll(results);
      int done = i;
      values.keySet().removeIf(value -> !needs(value, done));
    }
    Map<String, Tensor> outputs = new LinkedHashMap<>();
    for (String output : graph.outputs()) {
      if (graph.otherTypes().containsKey(output)) {
        values.forEach(
            (part, tensor) -> {
              if (!lastUse.containsKey(part) && part.startsWith(output)) {
                outputs.put(part, tensor);
              }
            });
      } else {
        Tensor tensor = requireNonNull(values.get(output));
        outputs.put(output, graph.inputs().contains(output) ? tensor.copy() : tensor);
      }
    }
    return outputs;
  }

  /** Returns the values before the first layer: the call's inputs, and defaults for the others. */
  Map<String, Tensor> start(Map<String, Tensor> inputs) {
    signature.check(inputs);
    Map<String, Tensor> values = new LinkedHashMap<>();
    for (String name : graph.inputs()) {
      if (lastUse.containsKey(name)) {
        values.put(name, requireNonNull(inputs.getOrDefault(name, graph.initializers().get(name))));
      }
    }
    return values;
  }

  LayerStep.Result step(int index, Map<String, Tensor> values) {
    return steps.get(index).run(values, stored, false);
  }

  /** Runs a step on the values of another mode. */
  LayerStep.Result stepAlone(int index, Map<String, Tensor> values) {
    return steps.get(index).run(values, stored, true);
  }

  /** Whether a value is read after a step. One without a record is a part of an output. */
  boolean needs(String value, int after) {
    return lastUse.getOrDefault(value, Integer.MAX_VALUE) > after;
  }

  /** Whether the layer has figures: it is measured, and this mode's graph computes its results. */
  boolean reports(Layer layer) {
    return layer.measured() && !borrowed.contains(layer.name());
  }

  List<LayerStep> steps() {
    return steps;
  }

  Simulation simulation() {
    return simulation;
  }

  Graph ownGraph() {
    return own.graph();
  }

  @Override
  public void close() {
    gate.close(() -> steps.forEach(LayerStep::close));
  }
}
