package io.lathe.internal.workload;

import io.lathe.internal.seed.InputRole;
import io.lathe.model.Signature;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Map;

/**
 * Makes up calls of any size.
 *
 * @param longest how many positions the model has for a sequence
 */
record SeededCalls(Signature signature, long longest, Map<String, InputRole> roles)
    implements CallMaker {
  @Override
  public Map<String, Shape> complete(Map<String, Shape> named) {
    return Sizes.choose(signature, named, longest, _ -> {});
  }

  @Override
  public Map<String, Tensor> make(Map<String, Shape> shapes, long seed) {
    return new SeededInputs(signature, shapes, roles).from(seed);
  }
}
