package io.lathe.internal.kernel.partition;

import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.Set;

/** The values of one call that lie on the GPU, where they pass from part to part with no copy. */
public interface DeviceValues extends AutoCloseable {
  /** Holds nothing, so that all values pass through the host. */
  DeviceValues NONE =
      new DeviceValues() {
        @Override
        public Optional<TensorType> type(String value) {
          return Optional.empty();
        }

        @Override
        public Tensor fetch(String value) {
          throw new NoSuchElementException(value);
        }

        @Override
        public Tensors run(Stage stage, Map<String, Tensor> fromHost, Set<String> kept) {
          return stage.run(fromHost);
        }

        @Override
        public void close() {}
      };

  /** Returns the type of a value, if it is here. */
  Optional<TensorType> type(String value);

  /** Returns a copy on the host of a value that is here. */
  Tensor fetch(String value);

  /**
   * Runs a stage of the GPU to its end, and returns those of its outputs that do not stay here.
   *
   * @param fromHost the inputs that are not here
   * @param kept the outputs that may stay, as the host does not need them
   */
  Tensors run(Stage stage, Map<String, Tensor> fromHost, Set<String> kept);

  @Override
  void close();
}
