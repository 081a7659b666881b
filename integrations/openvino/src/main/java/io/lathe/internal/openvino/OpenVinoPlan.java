package io.lathe.internal.openvino;

import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.graph.InputAdapter;
import io.lathe.internal.parity.Discrepancy;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.util.CallGate;
import io.lathe.model.Model;
import io.lathe.model.Signature;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Sends each call to the network compiled for its shapes, or else to one that takes any. */
final class OpenVinoPlan implements Plan {

  private final OpenVinoRecipe recipe;
  private final Signature signature;
  private final CompiledModel general;
  private final Map<Map<String, Shape>, CompiledModel> fixed = new LinkedHashMap<>();
  private final CallGate gate = new CallGate();

  private @Nullable Overridable overridable;

  /**
   * OpenVINO takes every initializer for a constant, and would ignore a call that overrides one.
   */
  private record Overridable(InputAdapter adapter, CompiledModel network) {}

  OpenVinoPlan(OpenVinoRecipe recipe, Progress progress) {
    this.recipe = recipe;
    this.signature = recipe.model().signature();
    try (ParsedModel read = new ParsedModel(recipe.model(), recipe.options())) {
      general = read.compile();
      for (Map<String, Shape> shapes : recipe.fixed()) {
        try {
          Map<String, Shape> used = new LinkedHashMap<>(shapes);
          used.keySet().retainAll(general.inputs());
          // The C API takes a rank of 0 for an unknown one.
          used.values().removeIf(shape -> shape.rank() == 0);
          read.reshape(used);
          fixed.put(shapes, read.compile());
        } catch (UnsupportedModelException e) {
          progress.notice("openvino serves " + shapes + " as it does any shape: " + e.getMessage());
        }
      }
    }
  }

  static Map<String, Shape> shapesOf(Map<String, Tensor> inputs) {
    return OpenVinoRecipe.convert(inputs, Tensor::shape);
  }

  /**
   * The optimizer verifies only what serves its own cases. So where the general network disagrees
   * with a fixed one, this drops the fixed one, and leaves the general one to be judged.
   */
  void keepWhatAgrees(List<Map<String, Tensor>> samples) {
    for (Map<String, Tensor> sample : samples) {
      CompiledModel special = fixed.get(shapesOf(sample));
      if (special != null && !agree(special, general, sample)) {
        fixed.remove(shapesOf(sample));
        special.close();
      }
    }
  }

  private static boolean agree(
      CompiledModel first, CompiledModel second, Map<String, Tensor> sample) {
    try (Tensors one = first.run(sample);
        Tensors other = second.run(sample)) {
      return one.asMap().keySet().stream().allMatch(y -> agree(one.get(y), other.get(y)));
    }
  }

  private static boolean agree(Tensor one, Tensor other) {
    if (!one.shape().equals(other.shape())) {
      return false;
    }
    boolean identical = one.data().mismatch(other.data()) < 0;
    if (identical || !one.dataType().isFloat()) {
      return identical;
    }
    return Discrepancy.of(one, other).relativeL2() <= Tolerance.usualLimit(Precision.FP32);
  }

  /** Returns the recipe, with only the fixed shapes that are in use. */
  OpenVinoRecipe recipe() {
    return new OpenVinoRecipe(recipe.model(), recipe.options(), List.copyOf(fixed.keySet()));
  }

  String property(String key) {
    return general.property(key);
  }

  @Override
  public Signature signature() {
    return signature;
  }

  @Override
  public Tensors run(Map<String, Tensor> inputs) {
    return gate.call(
        () -> {
          signature.check(inputs);
          if (InputAdapter.isNeeded(recipe.model().onnx().graph(), inputs)) {
            Overridable route = overridable();
            return route.network().run(route.adapter().adapt(inputs));
          }
          return fixed.getOrDefault(shapesOf(inputs), general).run(inputs);
        });
  }

  private synchronized Overridable overridable() {
    if (overridable == null) {
      InputAdapter adapter = new InputAdapter(recipe.model().onnx());
      try (ParsedModel read = new ParsedModel(Model.of(adapter.model()), recipe.options())) {
        overridable = new Overridable(adapter, read.compile());
      }
    }
    return overridable;
  }

  @Override
  public void close() {
    gate.close(
        () -> {
          fixed.values().forEach(CompiledModel::close);
          general.close();
          if (overridable != null) {
            overridable.network().close();
          }
        });
  }
}
