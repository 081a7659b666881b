package io.lathe.internal.kernel.cpu;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.kernel.lower.Digest;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.util.AtomicFiles;
import io.lathe.internal.util.Scratch;
import io.lathe.internal.util.UserFiles;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/**
 * The system's C++ compiler, with a cache on disk of what it has made.
 *
 * @param version the first line of what it says of itself
 */
record Compiler(List<String> command, String version, Optional<Path> cache, Duration timeLimit) {
  /** Well below the time after which a silent worker counts as hung. */
  private static final Duration TIME_LIMIT = Duration.ofSeconds(60);

  private static final int MAX_MESSAGE_LINES = 16;
  private static final int CHECKSUM_BYTES = Long.BYTES;
  private static final List<String> USUAL = List.of("c++", "g++", "clang++");

  /**
   * The two flags about math change no value: they only let loops with comparisons and square roots
   * vectorize. Plain C needs {@code -fpermissive}.
   */
  private static final String FLAGS =
      "-x c++ -std=gnu++17 -O3 -march=native -fno-math-errno -fno-trapping-math -fopenmp-simd"
          + " -fpermissive -w -Wno-narrowing -shared -fPIC -fvisibility=hidden";

  private static final String LINUX_FLAGS = " -Wl,--as-needed -Wl,--no-undefined";

  private record Outcome(int status, String output) {}

  static Compiler find() {
    return find(System.getenv());
  }

  /**
   * Takes {@code CXX}, or else the first of the usual names that runs.
   *
   * @throws UnavailableException with the remedy, if there is none
   */
  static Compiler find(Map<String, String> environment) {
    String named = environment.getOrDefault("CXX", "").strip();
    for (String each : named.isEmpty() ? USUAL : List.of(named)) {
      List<String> command = new File(each).isFile() ? List.of(each) : List.of(each.split("\\s+"));
      try (Scratch scratch = Scratch.create()) {
        // Compiling happens in another folder.
        List<String> anchored =
            command.stream()
                .map(
                    word ->
                        word.contains("/") && new File(word).isFile()
                            ? new File(word).getAbsolutePath()
                            : word)
                .toList();
        Outcome said = run(anchored, List.of("--version"), scratch.folder(), TIME_LIMIT);
        if (said.status == 0) {
          return new Compiler(
              anchored,
              said.output.lines().findFirst().orElse(each),
              cache(environment),
              TIME_LIMIT);
        }
      } catch (IOException _) {
        // It is not installed, and the next one may be.
      }
    }
    throw new UnavailableException(
        named.isEmpty()
            ? "CPU kernels need a C++ compiler, and none of c++, g++ and clang++ is on the PATH. Install one"
                + " (apt install g++, or conda install cxx-compiler), or name it in CXX"
            : "CPU kernels need a C++ compiler, and CXX is '%s', which does not run. Correct it, or unset it"
                .formatted(named));
  }

  private static Optional<Path> cache(Map<String, String> environment) {
    Function<String, Optional<Path>> variable =
        name -> Optional.ofNullable(environment.get(name)).filter(v -> !v.isBlank()).map(Path::of);
    return variable
        .apply("LATHE_KERNEL_CACHE")
        .or(
            () ->
                variable
                    .apply("XDG_CACHE_HOME")
                    .or(() -> variable.apply("HOME").map(home -> home.resolve(".cache")))
                    .map(all -> all.resolve("lathe").resolve("cpu-kernels")));
  }

  /**
   * Returns the shared library that a unit becomes on this CPU.
   *
   * @throws BadInputException with the compiler's own words, if it does not compile
   */
  byte[] compile(Unit unit) {
    Cpu cpu = Cpu.current();
    String key =
        Digest.of(
            List.of(unit.key(), command, version, flags(), cpu.name(), cpu.features()).toString());
    // A home folder can move to another machine, which only its features would tell.
    Optional<Path> file =
        cache.filter(_ -> !cpu.features().isEmpty()).map(folder -> folder.resolve(key + ".bin"));
    Optional<byte[]> cached = file.flatMap(Compiler::recall);
    if (cached.isPresent()) {
      return cached.get();
    }
    byte[] code = build(unit);
    file.ifPresent(path -> keep(path, code));
    return code;
  }

  private static List<String> flags() {
    return List.of(
        (FLAGS + (Cpu.current().platform().startsWith("Linux") ? LINUX_FLAGS : "")).split(" "));
  }

  private byte[] build(Unit unit) {
    try (Scratch scratch = Scratch.create()) {
      Path folder = scratch.folder();
      for (Map.Entry<String, String> header : Unit.HEADERS.entrySet()) {
        Files.writeString(folder.resolve(header.getKey()), header.getValue());
      }
      Files.writeString(folder.resolve("generated"), unit.text());
      // The compiler quotes the lines that it blames from here.
      Template template = unit.template();
      if (template.file().matches("[\\w .+-]+")) {
        Files.writeString(folder.resolve(template.file()), template.text());
      }
      List<String> arguments = new ArrayList<>(flags());
      arguments.addAll(List.of("generated", "-o", "library"));
      Outcome outcome = run(command, arguments, folder, timeLimit);
      if (outcome.status != 0) {
        throw new BadInputException(template + " does not compile:\n" + gist(outcome.output));
      }
      return Files.readAllBytes(folder.resolve("library"));
    } catch (IOException e) {
      throw new LatheException(
          "cannot run %s: %s".formatted(command.getFirst(), UserFiles.reason(e)), e);
    }
  }

  private static String gist(String output) {
    List<String> lines = output.strip().lines().toList();
    return String.join("\n", lines.subList(0, Math.min(lines.size(), MAX_MESSAGE_LINES)))
        + (lines.size() > MAX_MESSAGE_LINES ? "\n..." : "");
  }

  private static Outcome run(
      List<String> command, List<String> arguments, Path folder, Duration limit)
      throws IOException {
    Path log = folder.resolve("log");
    ProcessBuilder builder =
        new ProcessBuilder(Stream.concat(command.stream(), arguments.stream()).toList())
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile());
    // Its own temporary files then go with the folder, also if it has to be stopped.
    builder.environment().put("TMPDIR", folder.toString());
    Process process = builder.start();
    try {
      process.getOutputStream().close();
      return process.waitFor(limit)
          ? new Outcome(process.exitValue(), new String(Files.readAllBytes(log), UTF_8))
          : new Outcome(-1, "the compiler was stopped after %s s".formatted(limit.toSeconds()));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new LatheException("compiling was interrupted", e);
    } finally {
      List<ProcessHandle> children = process.isAlive() ? process.descendants().toList() : List.of();
      process.destroyForcibly();
      children.forEach(ProcessHandle::destroyForcibly);
    }
  }

  /** Loading a damaged library would crash the process, so each file ends in a checksum. */
  private static Optional<byte[]> recall(Path file) {
    try {
      byte[] all = Files.readAllBytes(file);
      byte[] code = Arrays.copyOf(all, Math.max(all.length - CHECKSUM_BYTES, 0));
      return Optional.of(code).filter(_ -> code.length > 0 && Arrays.equals(all, sealed(code)));
    } catch (IOException absent) {
      return Optional.empty();
    }
  }

  private static void keep(Path file, byte[] code) {
    try {
      AtomicFiles.write(file, sealed(code));
    } catch (BadInputException _) {
      // A cache that cannot be written only costs time.
    }
  }

  private static byte[] sealed(byte[] code) {
    CRC32C checksum = new CRC32C();
    checksum.update(code);
    return ByteBuffer.allocate(code.length + CHECKSUM_BYTES)
        .put(code)
        .putLong(checksum.getValue())
        .array();
  }
}
