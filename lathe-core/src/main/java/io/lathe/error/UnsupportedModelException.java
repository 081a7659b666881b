package io.lathe.error;

import org.jspecify.annotations.Nullable;

/** A valid model that one back end cannot run; the message names the node and the reason. */
public class UnsupportedModelException extends LatheException {
  private static final long serialVersionUID = 1L;

  public UnsupportedModelException(String message) {
    super(message);
  }

  public UnsupportedModelException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
