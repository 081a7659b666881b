package io.lathe.internal.bundle;

import io.lathe.internal.util.Background;
import io.lathe.plan.Provider;
import java.nio.file.Path;

/**
 * A provider that can start its device and libraries beside other work. Its {@code open} methods
 * make its check of availability themselves, as late as they can.
 */
public interface Preloading {
  /** Starts loading all that a build may need. */
  Background preload();

  /** Starts loading what the plan in a folder needs. Its files may not have been checked yet. */
  Background preload(Path plan);

  /** Readies any provider to open a plan. The caller closes the result once the plan is open. */
  static Background beforeOpening(Provider provider, Path plan) {
    if (provider instanceof Preloading early) {
      provider.checkInstalled();
      return early.preload(plan);
    }
    provider.checkAvailable();
    return new Background();
  }
}
