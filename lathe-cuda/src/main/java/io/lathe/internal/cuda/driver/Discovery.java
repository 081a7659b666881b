package io.lathe.internal.cuda.driver;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lathe.error.UnavailableException;
import io.lathe.internal.util.LibraryFiles;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Finds NVIDIA's libraries: on the loader's path, in a toolkit or conda prefix, or in wheels. */
public final class Discovery {
  private static final String PRINT_SITE = "import sys; print(*sys.path, sep=chr(10))";

  private final Map<String, String> environment;
  private final Once<List<Path>> pythonWheels = new Once<>(this::askPython);

  Discovery(Map<String, String> environment) {
    this.environment = environment;
  }

  public static Discovery system() {
    return new Discovery(System.getenv());
  }

  /**
   * Loads the first of some files, such as one for each major version, that can be found.
   *
   * @throws UnavailableException naming the library, where it was sought and the remedy
   */
  public NativeLibrary load(String title, List<String> files, String remedy) {
    List<String> broken = new ArrayList<>();
    List<Supplier<List<Path>>> places = List.of(this::prefixes, pythonWheels::get);
    for (String file : files) {
      Optional<NativeLibrary> found = onLoaderPath(file);
      for (Supplier<List<Path>> place : places) {
        found = found.or(() -> inFolders(place.get(), file, broken));
      }
      if (found.isPresent()) {
        return found.get();
      }
    }
    String problem =
        broken.isEmpty()
            ? "was not found on the loader's path, under CUDA_HOME or CONDA_PREFIX, or in Python's"
                + " NVIDIA wheels"
            : "is at " + broken.getFirst() + " but it, or a library that it needs, does not load";
    throw new UnavailableException(
        "%s (%s) %s. %s".formatted(title, String.join(" or ", files), problem, remedy));
  }

  static Optional<NativeLibrary> onLoaderPath(String file) {
    try {
      return Optional.of(new NativeLibrary(file, SymbolLookup.libraryLookup(file, Arena.global())));
    } catch (IllegalArgumentException e) {
      return Optional.empty();
    }
  }

  private static Optional<NativeLibrary> inFolders(
      List<Path> folders, String file, List<String> broken) {
    for (Path folder : folders) {
      Path path = folder.resolve(file).toAbsolutePath();
      if (Files.isRegularFile(path)) {
        // NVRTC opens its built-ins by bare name, which works only once they are loaded.
        if (file.startsWith("libnvrtc")) {
          LibraryFiles.children(folder, "libnvrtc-builtins.so.*")
              .forEach(p -> onLoaderPath(p.toString()));
        }
        Optional<NativeLibrary> library = onLoaderPath(path.toString());
        if (library.isPresent()) {
          return library;
        }
        broken.add(path.toString());
      }
    }
    return Optional.empty();
  }

  /** Returns the library folders under the prefixes that the environment names. */
  List<Path> prefixes() {
    List<Path> folders = new ArrayList<>();
    Stream.concat(
            Stream.of("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV")
                .map(name -> environment.getOrDefault(name, "")),
            Stream.of("/usr/local/cuda"))
        .filter(prefix -> !prefix.isBlank())
        .map(Path::of)
        .forEach(
            prefix -> {
              folders.add(prefix.resolve("lib64"));
              folders.add(prefix.resolve("lib"));
              LibraryFiles.children(prefix.resolve("lib"), "python3*")
                  .forEach(python -> folders.addAll(wheels(python.resolve("site-packages"))));
            });
    return folders;
  }

  private static List<Path> wheels(Path site) {
    return LibraryFiles.children(site.resolve("nvidia"), "*").stream()
        .map(p -> p.resolve("lib"))
        .toList();
  }

  private List<Path> askPython() {
    try {
      // Started in the root folder, so that no module in the user's folder can shadow anything.
      Process python =
          new ProcessBuilder("python3", "-c", PRINT_SITE)
              .directory(Path.of("/").toFile())
              .redirectError(ProcessBuilder.Redirect.DISCARD)
              .start();
      if (!python.waitFor(10, TimeUnit.SECONDS)) {
        python.destroyForcibly();
        return List.of();
      }
      return new String(python.getInputStream().readAllBytes(), UTF_8)
          .lines()
          .filter(line -> !line.isBlank())
          .flatMap(line -> wheels(Path.of(line)).stream())
          .toList();
    } catch (IOException e) {
      return List.of();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return List.of();
    }
  }
}
