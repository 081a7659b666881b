package io.lathe.internal.util;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** Where temporary files go. On Linux the JVM ignores {@code TMPDIR}, and takes {@code /tmp}. */
public final class TempFolder {
  private static final Path JVM_DEFAULT = Path.of("/tmp");
  private static final String REMEDY = "; name another with TMPDIR or -Djava.io.tmpdir";

  private TempFolder() {}

  /** Returns {@code java.io.tmpdir} if that is set to a folder of its own, or else TMPDIR. */
  public static Path path() {
    return LibraryFiles.path(System.getenv().getOrDefault("TMPDIR", ""))
        .filter(_ -> ofJvm().equals(JVM_DEFAULT))
        .findFirst()
        .orElse(ofJvm());
  }

  public static Path ofJvm() {
    return Path.of(System.getProperty("java.io.tmpdir"));
  }

  /** Says why a folder cannot take so many bytes, if it cannot. */
  public static Optional<String> fault(Path folder, long bytes) {
    long free = folder.toFile().getUsableSpace();
    String fault =
        !Files.isDirectory(folder)
            ? "does not exist"
            : !Files.isWritable(folder) ? "is not writable" : free < bytes ? "is full" : "";
    return fault.isEmpty()
        ? Optional.empty()
        : Optional.of("the temporary folder " + folder + " " + fault + REMEDY);
  }

  /** Puts a failure to write in the temporary folder in words, with the remedy. */
  public static String describe(IOException failure) {
    return fault(path(), 0)
        .orElse(
            "cannot write in the temporary folder %s (%s)%s"
                .formatted(path(), UserFiles.reason(failure), REMEDY));
  }
}
