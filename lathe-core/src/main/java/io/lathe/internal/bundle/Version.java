package io.lathe.internal.bundle;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.CodeSource;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import java.util.zip.ZipFile;

/** The version of Lathe that bundles and reports record. */
public final class Version {
  private static final String UNKNOWN = "unknown";
  private static final Map<String, String> MARKS = new ConcurrentHashMap<>();

  private Version() {}

  /** Returns the jar's version; classes run from a build folder have none. */
  public static String current() {
    return Objects.requireNonNullElse(
        Version.class.getPackage().getImplementationVersion(), "development");
  }

  /**
   * Returns a mark of the jar or the folder that a class is from, which tells apart two builds with
   * one version number. A jar's does not depend on where it lies or when it was made.
   */
  public static String ofCode(Class<?> type) {
    CodeSource source = type.getProtectionDomain().getCodeSource();
    return source == null || source.getLocation() == null
        ? UNKNOWN
        : MARKS.computeIfAbsent(source.getLocation().toString(), Version::mark);
  }

  private static String mark(String location) {
    try {
      Path path = Path.of(URI.create(location));
      if (Files.isDirectory(path)) {
        try (Stream<Path> files = Files.walk(path)) {
          return mark(
              files.map(Path::toFile).map(file -> file.length() + " " + file.lastModified()));
        }
      }
      try (ZipFile jar = new ZipFile(path.toFile())) {
        return mark(
            jar.stream()
                .filter(entry -> !entry.getName().startsWith("META-INF/"))
                .map(entry -> entry.getName() + " " + entry.getCrc()));
      }
    } catch (IOException | RuntimeException _) {
      // Some class loaders read from places that are no files.
      return UNKNOWN;
    }
  }

  private static String mark(Stream<String> parts) {
    byte[] all = parts.sorted().toList().toString().getBytes(UTF_8);
    return UUID.nameUUIDFromBytes(all).toString().substring(24);
  }
}
