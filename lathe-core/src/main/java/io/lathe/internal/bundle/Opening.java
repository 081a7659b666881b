package io.lathe.internal.bundle;

import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.plan.Provider;
import java.io.IOException;
import java.nio.file.Path;

/** A saved plan that its provider is ready to open. Closing waits for any work done ahead. */
public interface Opening extends AutoCloseable {
  /** Opens the plan, whose files must have been checked by now. */
  Plan open(OpenOptions options) throws IOException;

  @Override
  default void close() {}

  static Opening of(Provider provider, Path plan) {
    if (provider instanceof Preloading early) {
      provider.checkInstalled();
      return early.preload(plan);
    }
    provider.checkAvailable();
    return options -> provider.open(plan, options);
  }
}
