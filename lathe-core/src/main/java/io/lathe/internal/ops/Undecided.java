package io.lathe.internal.ops;

import io.lathe.error.BadInputException;
import io.lathe.error.UnsupportedModelException;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Ends a rule that lacks a fact or meets an invalid node, so that rules state only their main case.
 * An invalid node is no error here: it may sit in a branch that is never taken.
 */
final class Undecided extends RuntimeException {
  private static final long serialVersionUID = 1L;

  Undecided() {
    super(null, null, false, false);
  }

  static void unless(boolean condition) {
    if (!condition) {
      throw new Undecided();
    }
  }

  static <T> Optional<T> attempt(Supplier<T> rule) {
    try {
      return Optional.of(rule.get());
    } catch (Undecided | BadInputException | UnsupportedModelException | ArithmeticException e) {
      return Optional.empty();
    }
  }
}
