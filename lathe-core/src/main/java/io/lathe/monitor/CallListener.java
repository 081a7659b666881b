package io.lathe.monitor;

import org.jspecify.annotations.Nullable;

/** Hears of each call that a monitor has timed. */
@FunctionalInterface
public interface CallListener {
  /** The name is that of the bundle's case with the call's shapes, or null if there is none. */
  void timed(@Nullable String plannedAs, long nanos);
}
