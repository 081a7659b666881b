package io.lathe.internal.cuda.driver;

import io.lathe.error.LatheException;

/** An error that the driver, the compiler or one of NVIDIA's libraries reported. */
public final class CudaException extends LatheException {
  private static final long serialVersionUID = 1L;

  private final boolean outOfMemory;

  public CudaException(String message) {
    this(message, false);
  }

  CudaException(String message, boolean outOfMemory) {
    super(message);
    this.outOfMemory = outOfMemory;
  }

  /** Whether the driver refused an allocation, which leaves the GPU working. */
  public boolean isOutOfMemory() {
    return outOfMemory;
  }
}
