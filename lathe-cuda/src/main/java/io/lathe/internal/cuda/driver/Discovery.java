package io.lathe.internal.cuda.driver;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lathe.error.UnavailableException;
import io.lathe.internal.machine.Finding;
import io.lathe.internal.util.LibraryFiles;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds NVIDIA's libraries: on the loader's path, in a toolkit or conda prefix, or in wheels. */
public final class Discovery {
  private static final String PRINT_SITE = "import sys; print(*sys.path, sep=chr(10))";

  private static final Discovery SYSTEM = new Discovery(System.getenv());

  /** The folder that leaves a file's name bare, so that the loader looks for it. */
  private static final Path LOADER = Path.of("");

  /** Lists of folders, of which each is made only when the search reaches it. */
  private final List<Supplier<List<Path>>> places;

  /**
   * The end of a search.
   *
   * @param findings one for each copy that was tried, or one that says that there is none
   */
  public record Found(Optional<NativeLibrary> library, List<Finding> findings) {
    /** Describes the copy that was taken, or else the first that was not. */
    Finding finding() {
      return library.isPresent() ? findings.getLast() : findings.getFirst();
    }

    /**
     * Returns the library.
     *
     * @throws UnavailableException with each copy's fault and the remedy
     */
    public NativeLibrary require() {
      return library.orElseThrow(
          () ->
              new UnavailableException(
                  findings.stream().map(Found::complaint).collect(Collectors.joining(" | "))));
    }

    private static String complaint(Finding copy) {
      return copy.location() == null
          ? String.valueOf(copy.problem())
          : "%s at %s cannot be used. %s".formatted(copy.name(), copy.location(), copy.problem());
    }
  }

  Discovery(Map<String, String> environment) {
    this(
        List.of(
            () -> List.of(LOADER),
            // The loader shows only the first copy on its path.
            () -> LibraryFiles.loaderPath(environment).toList(),
            () -> prefixes(environment),
            new Once<>(Discovery::askPython)::get));
  }

  Discovery(List<Supplier<List<Path>>> places) {
    this.places = places;
  }

  public static Discovery system() {
    return SYSTEM;
  }

  /**
   * Loads the first of some files, such as one for each major version, that can be found.
   *
   * @throws UnavailableException naming the library, where it was sought and the remedy
   */
  public NativeLibrary load(String title, List<String> files, String remedy) {
    return search(title, files, remedy, any -> new Finding(title, null, any.file(), null))
        .require();
  }

  /** Loads the first copy in which {@code examine} finds no problem, and unloads those before. */
  Found search(
      String title, List<String> files, String remedy, Function<NativeLibrary, Finding> examine) {
    List<Finding> findings = new ArrayList<>();
    Set<Path> tried = new HashSet<>();
    for (String file : files) {
      for (Supplier<List<Path>> place : places) {
        for (Path folder : place.get()) {
          Path path = folder.resolve(file);
          boolean bare = folder.equals(LOADER);
          if (!bare && (!Files.isRegularFile(path) || !tried.add(real(path)))) {
            continue;
          }
          try (Arena trial = Arena.ofConfined()) {
            Optional<NativeLibrary> copy = open(path.toString(), trial);
            if (copy.isPresent()) {
              tried.add(real(Path.of(copy.get().file())));
              findings.add(attempt(title, copy.get(), examine));
              if (findings.getLast().problem() == null) {
                return new Found(keep(path), findings);
              }
            } else if (!bare) {
              String problem = "It, or a library that it needs, does not load. " + remedy;
              findings.add(new Finding(title, null, path.toString(), problem));
            }
          }
        }
      }
    }
    if (findings.isEmpty()) {
      findings.add(
          Finding.absent(
              title,
              "%s (%s) was not found on the loader's path, under CUDA_HOME or CONDA_PREFIX, or in Python's NVIDIA wheels. %s"
                  .formatted(title, String.join(" or ", files), remedy)));
    }
    return new Found(Optional.empty(), findings);
  }

  private static Finding attempt(
      String title, NativeLibrary copy, Function<NativeLibrary, Finding> examine) {
    try {
      return examine.apply(copy);
    } catch (UnavailableException lacksAFunction) {
      return new Finding(title, null, copy.file(), lacksAFunction.getMessage());
    }
  }

  private static Optional<NativeLibrary> keep(Path path) {
    // NVRTC opens its built-ins by bare name, which works only once they are loaded.
    if (path.getParent() != null && path.getFileName().toString().startsWith("libnvrtc")) {
      LibraryFiles.children(path.getParent(), "libnvrtc-builtins.so.*")
          .forEach(builtins -> onLoaderPath(builtins.toString()));
    }
    return onLoaderPath(path.toString());
  }

  /** Returns the different files of one name in all the folders, without loading any. */
  Set<Path> copies(String file) {
    return places.stream()
        .flatMap(place -> place.get().stream())
        .map(
            folder ->
                folder.equals(LOADER)
                    ? Path.of(LibraryFiles.loaded(file).orElse(""))
                    : folder.resolve(file))
        .filter(Files::isRegularFile)
        .map(Discovery::real)
        .collect(Collectors.toSet());
  }

  static Path real(Path file) {
    try {
      return file.toRealPath();
    } catch (IOException _) {
      return file;
    }
  }

  static Optional<NativeLibrary> onLoaderPath(String file) {
    return open(file, Arena.global());
  }

  private static Optional<NativeLibrary> open(String file, Arena lifetime) {
    try {
      return Optional.of(new NativeLibrary(file, SymbolLookup.libraryLookup(file, lifetime)));
    } catch (IllegalArgumentException e) {
      return Optional.empty();
    }
  }

  /** Returns the library folders under the prefixes that the environment names. */
  private static List<Path> prefixes(Map<String, String> environment) {
    List<Path> folders = new ArrayList<>();
    Stream.concat(
            Stream.of("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV")
                .map(name -> environment.getOrDefault(name, "")),
            Stream.of("/usr/local/cuda"))
        .flatMap(LibraryFiles::path)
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

  private static List<Path> askPython() {
    // Started in the root folder, so that no module in the user's folder can shadow anything.
    return linesOf(new ProcessBuilder("python3", "-c", PRINT_SITE).directory(Path.of("/").toFile()))
        .stream()
        .filter(line -> !line.isBlank())
        .flatMap(line -> wheels(Path.of(line)).stream())
        .toList();
  }

  /** Returns the few lines that a program prints, and none if it cannot start or does not end. */
  static List<String> linesOf(ProcessBuilder program) {
    try {
      Process process = program.redirectError(ProcessBuilder.Redirect.DISCARD).start();
      if (!process.waitFor(10, TimeUnit.SECONDS)) {
        process.destroyForcibly();
        return List.of();
      }
      return new String(process.getInputStream().readAllBytes(), UTF_8).lines().toList();
    } catch (IOException e) {
      return List.of();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return List.of();
    }
  }
}
