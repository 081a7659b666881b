package io.lathe.internal.machine;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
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
    try {
      return Files.readAllLines(Path.of("/proc/self/status"), StandardCharsets.ISO_8859_1).stream()
          .filter(line -> line.startsWith(key))
          .map(line -> 1024 * Long.parseLong(line.replaceAll("\\D", "")))
          .findFirst()
          .orElse(null);
    } catch (IOException | NumberFormatException _) {
      return null;
    }
  }
}
