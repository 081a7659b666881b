package io.lathe.error;

import org.jspecify.annotations.Nullable;

/** Something that a back end needs is missing here; the message names it and the remedy. */
public final class UnavailableException extends LatheException {
  private static final long serialVersionUID = 1L;

  public UnavailableException(String message) {
    super(message);
  }

  public UnavailableException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
