package io.lathe.error;

import org.jspecify.annotations.Nullable;

/** A file, tensor or option that the caller gave is at fault; the message names which and why. */
public final class BadInputException extends LatheException {
  private static final long serialVersionUID = 1L;

  public BadInputException(String message) {
    super(message);
  }

  public BadInputException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
