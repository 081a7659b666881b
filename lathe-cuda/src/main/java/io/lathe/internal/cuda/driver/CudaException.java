package io.lathe.internal.cuda.driver;

import io.lathe.error.LatheException;

/** An error that the driver, the compiler or one of NVIDIA's libraries reported. */
public final class CudaException extends LatheException {
  private static final long serialVersionUID = 1L;

  public CudaException(String message) {
    super(message);
  }
}
