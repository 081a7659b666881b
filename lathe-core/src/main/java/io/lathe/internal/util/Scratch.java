package io.lathe.internal.util;

import io.lathe.error.LatheException;
import io.lathe.error.UnavailableException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.stream.Stream;

/** A temporary folder, for what a runtime only reads from or writes to a file. */
public record Scratch(Path folder) implements AutoCloseable {
  public static Scratch create() {
    try {
      return new Scratch(Files.createTempDirectory(TempFolder.path(), "lathe-scratch-"));
    } catch (IOException e) {
      throw new UnavailableException(TempFolder.describe(e), e);
    }
  }

  @Override
  public void close() {
    try (Stream<Path> paths = Files.walk(folder)) {
      for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
        // Windows keeps a file that a session has mapped.
        if (!path.toFile().delete()) {
          path.toFile().deleteOnExit();
        }
      }
    } catch (IOException e) {
      throw new LatheException("cannot remove " + folder + ": " + e.getMessage(), e);
    }
  }
}
