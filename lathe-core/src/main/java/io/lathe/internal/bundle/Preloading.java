package io.lathe.internal.bundle;

import io.lathe.internal.util.Background;
import java.nio.file.Path;

/**
 * A provider that can start its device and libraries beside other work. Its {@code open} methods
 * make its check of availability themselves, as late as they can.
 */
public interface Preloading {
  /** Starts loading all that a build may need. */
  Background preload();

  /** Starts loading what the plan in a folder needs. Its files may not have been checked yet. */
  Opening preload(Path plan);
}
