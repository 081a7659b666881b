package io.lathe.internal.cuda.driver;

import io.lathe.error.UnavailableException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A value made on first use. That something is not installed is also found out only once. */
public final class Once<T> {
  private final Supplier<T> maker;
  private @Nullable T value;
  private @Nullable UnavailableException failure;

  public Once(Supplier<T> maker) {
    this.maker = maker;
  }

  public synchronized T get() {
    if (failure != null) {
      throw failure;
    }
    if (value == null) {
      try {
        value = maker.get();
      } catch (UnavailableException e) {
        failure = e;
        throw e;
      }
    }
    return value;
  }
}
