package io.lathe.internal.ort;

import io.lathe.internal.util.CallGate;
import io.lathe.model.Model;
import io.lathe.model.Signature;
import io.lathe.plan.Plan;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.Map;
import java.util.TreeMap;

/** A plan that sends each call to the session made for its shapes, or else to a general one. */
final class OrtPlan implements Plan {
  private final Signature signature;
  private final Runner general;
  private final Map<Map<String, Shape>, Runner> fixed;
  private final CallGate gate = new CallGate();

  /** Takes over the runners, and closes them with the plan. */
  OrtPlan(Signature signature, Runner general, Map<Map<String, Shape>, Runner> fixed) {
    this.signature = signature;
    this.general = general;
    this.fixed = Map.copyOf(fixed);
  }

  static OrtPlan of(Model model, Setup settings) {
    return new OrtPlan(model.signature(), Runner.loaded(model, settings), Map.of());
  }

  static Map<String, Shape> shapesOf(Map<String, Tensor> inputs) {
    Map<String, Shape> shapes = new TreeMap<>();
    inputs.forEach((name, tensor) -> shapes.put(name, tensor.shape()));
    return shapes;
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
          return fixed.getOrDefault(shapesOf(inputs), general).serve(inputs);
        });
  }

  @Override
  public void close() {
    gate.close(
        () -> {
          fixed.values().forEach(Runner::close);
          general.close();
        });
  }
}
