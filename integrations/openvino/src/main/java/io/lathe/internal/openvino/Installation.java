package io.lathe.internal.openvino;

import static io.lathe.internal.util.LibraryFiles.children;
import static io.lathe.internal.util.LibraryFiles.path;

import io.lathe.error.UnavailableException;
import io.lathe.internal.util.LibraryFiles;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds OpenVINO's C library without loading it. */
final class Installation {
  static final String VARIABLE = "LATHE_OPENVINO";
  static final String REMEDY =
      "Run pip install openvino, and activate that environment or name it in " + VARIABLE + ".";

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
                LibraryFiles.loaderPath(environment))
            : path(named).flatMap(Installation::within);
    return folders.flatMap(folder -> children(folder, "libopenvino_c.so*").stream()).findFirst();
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
}
