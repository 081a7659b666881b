package io.lathe.internal.check;

import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.tensor.Tensor;
import java.util.Map;
import java.util.Optional;
import java.util.ServiceLoader;

/** The oracle, for the core, which cannot name it. lathe-ort registers it with ServiceLoader. */
public interface ReferenceRuntime {
  /**
   * A quantized model that rounds a little otherwise.
   *
   * @param amount the name of a further input, a float32 scalar: the relative change
   */
  record Jittered(Model model, String amount) {}

  Plan open(Model model);

  /** Returns nothing for a model that rounds no activation to an integer. */
  Optional<Jittered> jitter(Model model);

  /** Whether this CPU's integer kernels get a quantized model wrong on these inputs. */
  boolean saturates(Model model, Map<String, Tensor> inputs);

  static Optional<ReferenceRuntime> installed() {
    return ServiceLoader.load(ReferenceRuntime.class).findFirst();
  }
}
