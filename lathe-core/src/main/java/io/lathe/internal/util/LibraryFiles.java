package io.lathe.internal.util;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Looks for native libraries without loading them. */
public final class LibraryFiles {
  private static final List<String> SYSTEM =
      List.of(
          "/usr/local/lib",
          "/usr/local/cuda/lib64",
          "/usr/lib",
          "/usr/lib64",
          "/usr/lib/x86_64-linux-gnu");

  private LibraryFiles() {}

  /** Returns the folders of {@code LD_LIBRARY_PATH}, and then the usual ones of Linux. */
  public static Stream<Path> loaderPath(Map<String, String> environment) {
    String[] named = environment.getOrDefault("LD_LIBRARY_PATH", "").split(File.pathSeparator, -1);
    return Stream.concat(Stream.of(named), SYSTEM.stream()).flatMap(LibraryFiles::path);
  }

  /** Returns the path that a variable's value names, if any. */
  public static Stream<Path> path(String text) {
    try {
      return text.isBlank() ? Stream.empty() : Stream.of(Path.of(text).toAbsolutePath());
    } catch (InvalidPathException _) {
      return Stream.empty();
    }
  }

  /** Returns the matching entries of a folder in order, and none if it cannot be read. */
  public static List<Path> children(Path folder, String glob) {
    List<Path> found = new ArrayList<>();
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder, glob)) {
      entries.forEach(found::add);
    } catch (IOException _) {
      return List.of();
    }
    return found.stream().sorted().toList();
  }

  /** Returns the file that this process has loaded under a bare name such as libcuda.so.1. */
  public static Optional<String> loaded(String name) {
    // The name is that of a link, and the file's own begins alike up to its version.
    String stem = "/" + name.replaceFirst("(?<=\\.so).*", "");
    try (Stream<String> lines = Files.lines(Path.of("/proc/self/maps"))) {
      List<String> files =
          lines
              .filter(line -> line.contains("/"))
              .map(line -> line.substring(line.indexOf('/')))
              .filter(file -> file.startsWith(stem, file.lastIndexOf('/')))
              .toList();
      return files.stream()
          .filter(file -> file.contains("/" + name))
          .findFirst()
          .or(() -> files.stream().findFirst());
    } catch (IOException | UncheckedIOException _) {
      return Optional.empty();
    }
  }

  /** Returns what tells one version of a library from another: its real name and its size. */
  public static String describe(Path library) {
    try {
      return library.toRealPath().getFileName() + " " + Files.size(library);
    } catch (IOException _) {
      return library.getFileName() + " unreadable";
    }
  }
}
