package io.lathe.internal.util;

import java.util.ServiceLoader;

/**
 * What one back end must do before another loads its native library. A process keeps the first
 * version of a shared library that it loads, so a back end that needs a newer one has to go first.
 */
public interface NativePrelude {
  /** Does this back end's part. It may be called again, and never fails. */
  void prepare();

  /** Lets each back end on the class path prepare. */
  static void prepareAll() {
    ServiceLoader.load(NativePrelude.class, NativePrelude.class.getClassLoader())
        .forEach(NativePrelude::prepare);
  }
}
