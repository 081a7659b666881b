package io.lathe.internal.util;

import java.lang.ref.Cleaner;

/** Frees what an object held if it is dropped without being closed. */
public final class Unreachable {
  private static final Cleaner CLEANER = Cleaner.create();

  private Unreachable() {}

  /**
   * Returns what runs {@code release}, once at most: when asked to, or when the owner is gone.
   *
   * @param release must not refer to the owner
   */
  public static Cleaner.Cleanable then(Object owner, Runnable release) {
    return CLEANER.register(owner, release);
  }
}
