package io.lathe.internal.util;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Work on whole folders. */
public final class Folders {
  private Folders() {}

  /**
   * Returns the path if it exists, or else the nearest above it that does, which has to be a
   * writable folder if anything is to be made there.
   */
  public static Path nearestExisting(Path path) {
    Path existing = path.toAbsolutePath();
    while (!Files.exists(existing, LinkOption.NOFOLLOW_LINKS) && existing.getParent() != null) {
      existing = existing.getParent();
    }
    return existing;
  }

  /**
   * Deletes the chosen files under a folder, and the folders that this leaves empty. What cannot be
   * deleted stays, as it costs only space.
   */
  public static void delete(Path root, Predicate<Path> chosen) {
    try (Stream<Path> all = Files.walk(root)) {
      for (Path path : all.toList().reversed()) {
        if (Files.isDirectory(path, LinkOption.NOFOLLOW_LINKS) || chosen.test(path)) {
          // File.delete passes over a folder that still holds something.
          var _ = path.toFile().delete();
        }
      }
    } catch (IOException | UncheckedIOException _) {
      // Another process has been quicker.
    }
  }
}
