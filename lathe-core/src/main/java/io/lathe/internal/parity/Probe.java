package io.lathe.internal.parity;

import io.lathe.plan.Plan;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.LinkedHashMap;
import java.util.Map;

/** Inputs, and what the reference makes of them. */
public record Probe(Map<String, Tensor> inputs, Map<String, Tensor> outputs) {
  /** Calls a plan, and keeps copies of its outputs, which outlive it. */
  public static Probe of(Plan reference, Map<String, Tensor> inputs) {
    try (Tensors outputs = reference.run(inputs)) {
      Map<String, Tensor> kept = new LinkedHashMap<>(outputs.asMap());
      kept.replaceAll((_, tensor) -> tensor.copy());
      return new Probe(inputs, kept);
    }
  }
}
