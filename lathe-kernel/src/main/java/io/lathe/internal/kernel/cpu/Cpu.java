package io.lathe.internal.kernel.cpu;

import io.lathe.internal.kernel.lower.Digest;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.ort.SessionSettings;
import io.lathe.internal.util.Cores;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;

/**
 * What decides whether machine code can run on a processor, and whether its times can be compared.
 *
 * @param platform the operating system and the architecture
 * @param features the instruction sets that all cores have
 * @param cores the physical ones that this process may use
 */
record Cpu(String platform, String name, List<String> features, int cores) {
  private static final class Holder {
    static final Cpu CURRENT = read();
  }

  Cpu {
    Objects.requireNonNull(platform, "'platform' is missing");
    Objects.requireNonNull(name, "'name' is missing");
    features = List.copyOf(features);
  }

  static Cpu current() {
    return Holder.CURRENT;
  }

  private static Cpu read() {
    String platform = System.getProperty("os.name") + " " + System.getProperty("os.arch");
    return parse(platform, Cores.cpuinfo(), Cores.usable());
  }

  static Cpu parse(String platform, String cpuinfo, int cores) {
    List<Set<String>> sets =
        Cores.field(cpuinfo, "flags|Features|isa").stream()
            .<Set<String>>map(line -> new TreeSet<>(List.of(line.split("\\s+"))))
            .toList();
    sets.stream().skip(1).forEach(other -> sets.getFirst().retainAll(other));
    return new Cpu(
        platform,
        Cores.field(cpuinfo, "model name|CPU part").stream().findFirst().orElse("an unnamed CPU"),
        sets.isEmpty() ? List.of() : List.copyOf(sets.getFirst()),
        cores);
  }

  /** Whether this has every instruction that the other has. What is not known is not assumed. */
  boolean runsCodeOf(Cpu other) {
    return platform.equals(other.platform)
        && !other.features.isEmpty()
        && features.containsAll(other.features);
  }

  /** Whether a compiler would make the same code for the other. */
  boolean isLike(Cpu other) {
    return name.equals(other.name) && runsCodeOf(other) && other.runsCodeOf(this);
  }

  Target target() {
    return new Target(0, cores, 0);
  }

  /** Returns the settings in which tasks are timed, and from which a plan's tuning starts. */
  SessionSettings settings() {
    return SessionSettings.REWRITTEN.withThreads(cores);
  }

  /** Virtual machines give many processors one name, so the features have a part in it. */
  String describe() {
    return "%s (%s, %s, features %s)"
        .formatted(
            name,
            platform,
            cores == 1 ? "1 core" : cores + " cores",
            Digest.of(features.toString()).substring(0, 6));
  }
}
