package io.lathe.internal.cuda.driver;

import io.lathe.error.UnavailableException;
import java.io.File;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.net.URISyntaxException;
import java.nio.file.FileSystemNotFoundException;
import java.nio.file.Path;
import java.security.CodeSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * What a copy of cuDNN says of itself.
 *
 * @param own as 10000 × major + 100 × minor + patch; before cuDNN 9, with 1000 × major
 * @param cuda the CUDA that it was built for, as 1000 × major + 10 × minor
 */
record CudnnVersion(long own, long cuda) {
  static CudnnVersion of(NativeLibrary library) {
    return new CudnnVersion(library.call("cudnnGetVersion"), library.call("cudnnGetCudartVersion"));
  }

  /** Asks a file without loading it into this process. Empty if no JVM can be started for that. */
  static Optional<CudnnVersion> inAnotherProcess(Path file) {
    List<String> classPath = new ArrayList<>();
    for (Class<?> type : List.of(CudnnVersion.class, UnavailableException.class)) {
      CodeSource source = type.getProtectionDomain().getCodeSource();
      if (source == null || source.getLocation() == null) {
        return Optional.empty();
      }
      try {
        classPath.add(Path.of(source.getLocation().toURI()).toString());
      } catch (URISyntaxException | FileSystemNotFoundException | IllegalArgumentException _) {
        return Optional.empty();
      }
    }
    ProcessBuilder java =
        new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "--enable-native-access=ALL-UNNAMED",
            "-Xmx32m",
            "-XX:TieredStopAtLevel=1",
            "-cp",
            String.join(File.pathSeparator, classPath),
            CudnnVersion.class.getName(),
            file.toString());
    // The host's options may name agents and ports, which are not for this process.
    java.environment()
        .keySet()
        .removeAll(List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"));
    return Discovery.linesOf(java).stream()
        .filter(line -> line.matches("\\d{1,9} \\d{1,9}"))
        .map(line -> line.split(" ", 2))
        .map(words -> new CudnnVersion(Long.parseLong(words[0]), Long.parseLong(words[1])))
        .findFirst();
  }

  static void main(String[] file) {
    CudnnVersion version =
        of(new NativeLibrary(file[0], SymbolLookup.libraryLookup(file[0], Arena.global())));
    System.out.println(version.own + " " + version.cuda);
  }
}
