package io.lathe.internal.machine;

import org.jspecify.annotations.Nullable;

/**
 * What is known of one device or library.
 *
 * @param value its version or description; null if it is absent
 * @param problem why it is absent or unfit, with the remedy
 */
public record Finding(
    String name, @Nullable String value, @Nullable String location, @Nullable String problem) {
  public static Finding absent(String name, @Nullable String problem) {
    return new Finding(name, null, null, problem);
  }
}
