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
   * until the stream has passed the call, and no output may overlap another tensor. A plan that
   * does no work on padding first waits for the stream to reach the call, as it must count the
   * tokens.
   *
   * <p>A plan that leaves some nodes to the CPU does wait, and throws the call's failure at once.
   *
   * <p>A call that fails on the GPU leaves NaN in all float values that would be wrong. Its failure
   * is thrown by the next {@link #synchronize} of the stream, or by the first {@code enqueue} on it
   * after the GPU has got there, which then queues nothing.
   *
   * @param outputs where to write each of the model's outputs
   * @param stream a {@code CUstream} of the primary context, or 0 for the default stream
   */
  void enqueue(Map<String, DeviceTensor> inputs, Map<String, DeviceTensor> outputs, long stream);

  /**
   * Waits for all that is queued on a stream, and throws if one of this plan's calls there failed.
   *
   * @throws io.lathe.error.BadInputException if an index lay outside its table
   * @throws io.lathe.error.OutOfRangeException if a value left the range of the plan's precision
   */
  default void synchronize(long stream) {
    throw new UnsupportedOperationException(getClass().getName() + " cannot wait for a stream");
  }

  /** Returns the bytes of GPU memory that the plan has allocated: weights, arena and workspace. */
  long deviceBytes();
}
