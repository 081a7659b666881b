package io.lathe.internal.kernel.partition;

import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.Map;

/** A part made ready to run. Calls may overlap each other, but not {@link #close}. */
public interface Stage extends AutoCloseable {
  /** Returns the part's outputs, which belong to the caller. */
  Tensors run(Map<String, Tensor> inputs);

  @Override
  void close();
}
