package io.lathe.internal.report;

import io.lathe.internal.bundle.Version;
import io.lathe.internal.machine.HostFacts;
import io.lathe.internal.util.Sha256;
import io.lathe.model.Model;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The machine that a report's times belong to. Reports are handed to others, so each fact is picked
 * by name: no user, host, path, variable or JVM option is among them.
 */
public final class Environment {
  /** The keys of a provider's configuration that describe the machine, and not the plan. */
  private static final List<String> FROM_PROVIDERS =
      List.of("gpu", "cuda", "cudnn", "cublaslt", "nvrtc", "tensorrt", "onnxruntime", "openvino");

  private Environment() {}

  /** Returns what can be told without loading any provider's libraries. */
  public static Map<String, String> current() {
    Map<String, String> facts = new LinkedHashMap<>();
    facts.put("time", Instant.now().truncatedTo(ChronoUnit.SECONDS).toString());
    facts.put("lathe", Version.current());
    facts.put("java", Runtime.version().toString());
    facts.put("jvm", System.getProperty("java.vendor") + " " + System.getProperty("java.vm.name"));
    facts.put("os", System.getProperty("os.name") + " " + System.getProperty("os.version"));
    facts.put("architecture", System.getProperty("os.arch", "unknown"));
    HostFacts.cpu().ifPresent(name -> facts.put("cpu", name));
    facts.put("processors", Integer.toString(Runtime.getRuntime().availableProcessors()));
    HostFacts.find("/proc/meminfo", "^MemTotal:\\s*(\\d+) kB")
        .ifPresent(
            kb -> facts.put("memory", Math.round(Double.parseDouble(kb) / (1 << 20)) + " GiB"));
    HostFacts.nvidiaDriver().ifPresent(version -> facts.put("nvidia_driver", version));
    return facts;
  }

  /**
   * Returns a run's facts: also the GPU and libraries that it used, and its model file's digest.
   */
  public static Map<String, String> current(Model model, List<Report.Row> candidates) {
    Map<String, String> facts = withLibraries(current(), candidates);
    model.source().flatMap(Environment::digest).ifPresent(hex -> facts.put("model_sha256", hex));
    return facts;
  }

  /** A file may be gone once it has been read, which is no reason to lose the decision. */
  private static Optional<String> digest(Path file) {
    try {
      return Files.isRegularFile(file) ? Optional.of(Sha256.of(file)) : Optional.empty();
    } catch (IOException _) {
      return Optional.empty();
    }
  }

  private static Map<String, String> withLibraries(
      Map<String, String> machine, List<Report.Row> candidates) {
    Map<String, String> facts = new LinkedHashMap<>(machine);
    for (String key : FROM_PROVIDERS) {
      String values =
          candidates.stream()
              .flatMap(row -> Stream.ofNullable(row.configuration().get(key)))
              .distinct()
              .collect(Collectors.joining("; "));
      if (!values.isEmpty()) {
        facts.putIfAbsent(key, values);
      }
    }
    return facts;
  }
}
