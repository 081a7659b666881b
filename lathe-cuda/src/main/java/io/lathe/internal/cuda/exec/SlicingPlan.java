package io.lathe.internal.cuda.exec;

import io.lathe.plan.DevicePlan;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.Map;

/** A plan that may run a call from the host as slices of its batch, to overlap it with copies. */
public interface SlicingPlan extends DevicePlan {
  /** Whether the GPU can run all of a call, as it must for one on device tensors. */
  boolean supports(Map<String, Tensor> inputs);

  /** Returns the number of slices in a call with these shapes, which is 1 unless it is sliced. */
  int slices(Map<String, Shape> shapes);

  /** Does what {@link #run} does, as one slice. */
  Tensors runUnsliced(Map<String, Tensor> inputs);
}
