package io.lathe.internal.machine;

import org.jspecify.annotations.Nullable;

/** Linux's account of this process's memory, in bytes. Elsewhere each figure is null. */
public final class ProcessMemory {
  private ProcessMemory() {}

  public static @Nullable Long resident() {
    return status("VmRSS:");
  }

  public static @Nullable Long residentPeak() {
    return status("VmHWM:");
  }

  private static @Nullable Long status(String key) {
    return HostFacts.find("/proc/self/status", "^" + key + "\\s*(\\d+)")
        .map(kb -> 1024 * Long.parseLong(kb))
        .orElse(null);
  }
}
