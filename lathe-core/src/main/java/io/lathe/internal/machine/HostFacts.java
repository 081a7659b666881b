package io.lathe.internal.machine;

import static java.util.stream.Collectors.joining;

import io.lathe.internal.util.LibraryFiles;
import io.lathe.internal.util.UserFiles;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What the operating system tells of the processors, without any library being loaded. */
public final class HostFacts {
  private static final String CPUS = "/proc/cpuinfo";

  private HostFacts() {}

  public static Optional<String> cpu() {
    return find(CPUS, "^model name\\s*:\\s*(.+)")
        .or(() -> find(CPUS, "^(CPU part\\s*:.+)"))
        .or(() -> Optional.ofNullable(System.getenv("PROCESSOR_IDENTIFIER")))
        .map(name -> name.replaceAll("\\s+", " ").strip());
  }

  /** Lists those of each kind of core. A virtual machine may hide some that its CPU has. */
  public static List<String> instructionSets() {
    return lines(CPUS)
        .filter(line -> Stream.of("flags", "Features", "CPU part").anyMatch(line::startsWith))
        .distinct()
        .sorted()
        .toList();
  }

  public static Optional<String> nvidiaDriver() {
    return find("/proc/driver/nvidia/version", "^NVRM version:.*?\\s(\\d+\\.[\\d.]+)\\s");
  }

  /** Returns the names of the kinds of NVIDIA GPU that the machine has. */
  public static String nvidiaGpus() {
    return LibraryFiles.children(Path.of("/proc/driver/nvidia/gpus"), "*").stream()
        .flatMap(gpu -> find(gpu.resolve("information").toString(), "^Model:\\s*(.+)").stream())
        .distinct()
        .sorted()
        .collect(joining(", "));
  }

  /** Returns the first group of the first line that matches. */
  public static Optional<String> find(String file, String regex) {
    return lines(file)
        .map(Pattern.compile(regex)::matcher)
        .filter(Matcher::find)
        .map(match -> match.group(1))
        .findFirst();
  }

  private static Stream<String> lines(String file) {
    return UserFiles.textIfAny(Path.of(file)).lines();
  }
}
