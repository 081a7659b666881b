package io.lathe.internal.util;

/** Passes on what a method handle or another thread has thrown. */
public final class Failures {
  private Failures() {}

  /** Returns the failure itself, unless it is a checked exception. An error is thrown at once. */
  public static RuntimeException unchecked(Throwable failure) {
    if (failure instanceof Error error) {
      throw error;
    }
    return failure instanceof RuntimeException e ? e : new IllegalStateException(failure);
  }
}
