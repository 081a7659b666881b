package io.lathe.error;

import org.jspecify.annotations.Nullable;

/** A failure whose message is written for the user. */
public class LatheException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public LatheException(String message) {
    super(message);
  }

  public LatheException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
