package io.lathe.error;

/** No candidate could be built and verified; the message gives each one's reason. */
public final class NoPlanException extends LatheException {
  private static final long serialVersionUID = 1L;

  public NoPlanException(String message) {
    super(message);
  }
}
