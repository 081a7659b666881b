package io.lathe.internal.cuda.driver;

import io.lathe.error.LatheException;

/** An error that the driver, the compiler or one of NVIDIA's libraries reported. */
public final class CudaException extends LatheException {
  private static final long serialVersionUID = 1L;

  /** What an error says of other work on the same GPU. */
  public enum Kind {
    /** A library does not do this operation, or not in this way. Nothing is wrong. */
    DECLINED,
    /** A library lacks what it needs for this operation: a newer driver, another GPU or NVRTC. */
    MISMATCH,
    /** An allocation was refused, which leaves the GPU working. */
    OUT_OF_MEMORY,
    FAILED
  }

  private final Kind kind;

  public CudaException(String message) {
    this(message, Kind.FAILED);
  }

  public CudaException(String message, Kind kind) {
    super(message);
    this.kind = kind;
  }

  public Kind kind() {
    return kind;
  }

  public boolean isDeclined() {
    return kind == Kind.DECLINED;
  }

  public boolean isOutOfMemory() {
    return kind == Kind.OUT_OF_MEMORY;
  }
}
