package io.lathe.internal.size;

import io.lathe.error.UnsupportedModelException;

/** A number was needed where there is a size that each call chooses. */
public final class OpenSizeException extends UnsupportedModelException {
  private static final long serialVersionUID = 1L;

  public OpenSizeException(Size size) {
    super("the size " + size + " is open, and a fixed one is needed");
  }
}
