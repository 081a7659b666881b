package io.lathe.internal.openvino;

import io.lathe.error.UnavailableException;
import java.io.File;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds OpenVINO's C library without loading it. */
final class Installation {
  static final String VARIABLE = "LATHE_OPENVINO";
  static final String REMEDY =
      "Install it (pip install openvino; or conda-forge's libopenvino-onnx-frontend and"
          + " libopenvino-intel-cpu-plugin), and activate that environment or name it in "
          + VARIABLE
          + ".";

  private static final List<String> SYSTEM =
      List.of("/usr/local/lib", "/usr/lib", "/usr/lib64", "/usr/lib/x86_64-linux-gnu");

  private Installation() {}

  /**
   * Returns the library's file.
   *
   * @throws UnavailableException if there is none
   */
  static Path require(Map<String, String> environment) {
    String named = environment.getOrDefault(VARIABLE, "");
    return find(environment)
        .orElseThrow(
            () ->
                new UnavailableException(
                    "OpenVINO (libopenvino_c.so) was not found%s. %s"
                        .formatted(
                            named.isBlank() ? "" : " in " + VARIABLE + ", " + named, REMEDY)));
  }

  /** Where the user has named a place, another version from elsewhere would be a surprise. */
  static Optional<Path> find(Map<String, String> environment) {
    String named = environment.getOrDefault(VARIABLE, "");
    Stream<Path> folders =
        named.isBlank()
            ? Stream.concat(
                Stream.of("VIRTUAL_ENV", "CONDA_PREFIX", "INTEL_OPENVINO_DIR")
                    .flatMap(variable -> path(environment.getOrDefault(variable, "")))
                    .flatMap(Installation::within),
                Stream.concat(
                        Stream.of(
                            environment
                                .getOrDefault("LD_LIBRARY_PATH", "")
                                .split(File.pathSeparator, -1)),
                        SYSTEM.stream())
                    .flatMap(Installation::path))
            : path(named).flatMap(Installation::within);
    return folders.flatMap(folder -> children(folder, "libopenvino_c.so*").stream()).findFirst();
  }

  private static Stream<Path> path(String text) {
    try {
      return text.isBlank() ? Stream.empty() : Stream.of(Path.of(text).toAbsolutePath());
    } catch (InvalidPathException _) {
      return Stream.empty();
    }
  }

  /** Returns where conda, pip and Intel's archive keep libraries, and the folder itself. */
  private static Stream<Path> within(Path prefix) {
    return Stream.of(
            Stream.of(prefix, prefix.resolve("lib"), prefix.resolve("openvino/libs")),
            children(prefix.resolve("lib"), "python3*").stream()
                .map(python -> python.resolve("site-packages/openvino/libs")),
            children(prefix.resolve("runtime/lib"), "*").stream())
        .flatMap(folders -> folders);
  }

  private static List<Path> children(Path folder, String glob) {
    List<Path> found = new ArrayList<>();
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder, glob)) {
      entries.forEach(found::add);
    } catch (IOException _) {
      return List.of();
    }
    return found.stream().sorted().toList();
  }
}
