package io.lathe.plan;

import io.lathe.tensor.DeviceTensor;
import io.lathe.tensor.TensorType;
import java.util.Map;
import java.util.SequencedMap;

/** A plan that also runs on tensors that are already on its GPU. */
public interface DevicePlan extends Plan {
  /** Returns the exact types of the outputs for inputs of these exact types. */
  SequencedMap<String, TensorType> outputTypes(Map<String, TensorType> inputs);

  /**
   * Queues one call on a stream and returns without waiting for it. The tensors must stay allocated
   * until the stream has passed the call, and no output may overlap another tensor.
   *
   * @param outputs where to write each of the model's outputs
   * @param stream a {@code CUstream} of the primary context, or 0 for the default stream
   */
  void enqueue(Map<String, DeviceTensor> inputs, Map<String, DeviceTensor> outputs, long stream);

  /** Returns the bytes of GPU memory that the plan has allocated: weights, arena and workspace. */
  long deviceBytes();
}
