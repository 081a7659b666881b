package io.lathe.error;

/**
 * A call left the range of its plan's precision. If it was queued on device tensors, the plan has
 * moved to its wide form, so the same call succeeds when it is queued again.
 */
public final class OutOfRangeException extends LatheException {
  private static final long serialVersionUID = 1;

  public OutOfRangeException(String message) {
    super(message);
  }
}
