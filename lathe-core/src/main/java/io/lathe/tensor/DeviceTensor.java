package io.lathe.tensor;

/**
 * A dense, row-major array in GPU memory that the caller owns.
 *
 * @param address a device pointer of the GPU's primary context, which is the one that the CUDA
 *     runtime and PyTorch use, aligned to 16 bytes
 */
public record DeviceTensor(DataType dataType, Shape shape, long address) {
  public TensorType type() {
    return TensorType.of(dataType, shape);
  }
}
