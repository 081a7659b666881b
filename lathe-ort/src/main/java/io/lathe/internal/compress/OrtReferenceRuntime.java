package io.lathe.internal.compress;

import io.lathe.error.BadInputException;
import io.lathe.internal.check.ReferenceRuntime;
import io.lathe.internal.ort.ByteProducts;
import io.lathe.internal.ort.Reference;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Gives a bundle's check the reference, and what it needs for a quantized model. */
public final class OrtReferenceRuntime implements ReferenceRuntime {
  @Override
  public Plan open(Model model) {
    return Reference.open(model);
  }

  @Override
  public Optional<Jittered> jitter(Model model) {
    return Jitter.of(model.onnx()).map(each -> new Jittered(Model.of(each.model()), each.amount()));
  }

  @Override
  public boolean saturates(Model model, Map<String, Tensor> inputs) {
    try {
      return ByteProducts.saturate(model, List.of(inputs));
    } catch (BadInputException _) {
      // This CPU can saturate, and ONNX Runtime cannot make the model's weights unsigned to tell.
      return true;
    }
  }
}
