package io.lathe.internal.workload;

import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Map;

/** Makes calls of one case at any size. */
interface CallMaker {
  /** Returns the shapes of all inputs, given those of the inputs that the user named. */
  Map<String, Shape> complete(Map<String, Shape> named);

  /** Returns a call with these complete shapes, the same for the same seed. */
  Map<String, Tensor> make(Map<String, Shape> shapes, long seed);
}
