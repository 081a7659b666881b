package io.lathe.internal.kernel.template;

import io.lathe.internal.kernel.tune.Choice;
import java.util.List;
import java.util.function.Supplier;

/**
 * One way to carry out an operation.
 *
 * @param id the family's name, a space, and the configuration; bundles store it
 * @param launches makes the launches, which for a library may be slow or fail
 * @param choice describes it to the tuner
 */
public record Variant(String id, Supplier<List<Launch>> launches, Supplier<Choice> choice) {
  /** An id starts with the name of its family. */
  static boolean isOf(String family, String id) {
    return (id + " ").startsWith(family + " ");
  }
}
