package io.lathe;

import io.lathe.internal.workload.CaseSpec;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.List;
import java.util.Map;

/** The calls that a plan is built for, checked on and timed on. */
public final class Workload {
  private final List<CaseSpec> cases;

  private Workload(Map<String, Tensor> tensors, Map<String, Shape> shapes) {
    this.cases = List.of(new CaseSpec("default", 1, tensors, shapes));
  }

  /** Returns calls like this real one. The optimizer copies the tensors when it starts. */
  public static Workload of(Map<String, Tensor> sample) {
    return new Workload(sample, Map.of());
  }

  /** Returns calls like this real one. The tensors must stay open until the optimizer starts. */
  public static Workload of(Tensors sample) {
    return of(sample.asMap());
  }

  /**
   * Returns calls with seeded inputs of these shapes. Inputs that are not named take their shapes
   * from the model, and the report says what was assumed where the model leaves a size open.
   */
  public static Workload ofShapes(Map<String, Shape> shapes) {
    return new Workload(Map.of(), shapes);
  }

  /** Returns calls with seeded inputs whose shapes all come from the model's signature. */
  public static Workload seeded() {
    return ofShapes(Map.of());
  }

  List<CaseSpec> cases() {
    return cases;
  }
}
