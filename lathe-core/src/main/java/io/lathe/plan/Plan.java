package io.lathe.plan;

import io.lathe.model.Signature;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.Map;

/** A model made ready to run, with the model's own inputs and outputs. Safe from many threads. */
public interface Plan extends AutoCloseable {
  Signature signature();

  /**
   * Runs the model. The outputs are in the model's order and belong to the caller: later calls and
   * closing the plan leave them as they are.
   *
   * @throws io.lathe.error.BadInputException if the inputs do not fit the signature, or an index
   *     lies outside its table
   * @throws IllegalStateException if the plan is closed
   */
  Tensors run(Map<String, Tensor> inputs);

  /**
   * Returns how many calls have left the range of the plan's precision, and were run again in a
   * wider one. Their answers were right, but took longer.
   */
  default long repeatedCalls() {
    return 0;
  }

  /** Waits for calls in progress, then frees what the plan holds. A second call does nothing. */
  @Override
  void close();
}
