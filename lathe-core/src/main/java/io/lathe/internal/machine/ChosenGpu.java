package io.lathe.internal.machine;

import io.lathe.error.UnavailableException;

/** How the user names the GPU that every back end in this process is to use. */
public final class ChosenGpu {
  public static final String PROPERTY = "lathe.cuda.device";

  private ChosenGpu() {}

  /** Returns an index among the visible GPUs or a UUID, unchecked. */
  public static String name() {
    String name = System.getProperty(PROPERTY, "").strip();
    return name.isEmpty() ? "0" : name;
  }

  /** Returns the index, for a back end that cannot look a UUID up. */
  public static int index() {
    if (!name().matches("[0-9]{1,4}")) {
      throw new UnavailableException(
          "%s is '%s', and this provider takes only a GPU's index".formatted(PROPERTY, name()));
    }
    return Integer.parseInt(name());
  }
}
