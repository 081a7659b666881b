package io.lathe.env;

import io.lathe.env.Machine.Part;
import io.lathe.error.LatheException;
import io.lathe.internal.machine.Finding;
import io.lathe.internal.machine.GpuStack;
import io.lathe.internal.report.Report;
import io.lathe.internal.worker.Lineup;
import io.lathe.internal.worker.Workers;
import io.lathe.plan.Device;
import io.lathe.plan.Provider;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.security.CodeSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Collects a {@link Machine}. Every text passes through the redaction on its way in. */
final class MachineProbe {
  /** By their whole names, as any other, even one that begins with LATHE_, may hold a key. */
  private static final List<String> VARIABLES =
      List.of(
          "CUDA_VISIBLE_DEVICES",
          "CUDA_DEVICE_ORDER",
          "CUDA_MODULE_LOADING",
          "NVIDIA_VISIBLE_DEVICES",
          "NVIDIA_DRIVER_CAPABILITIES",
          "CUDA_HOME",
          "CUDA_PATH",
          "CONDA_PREFIX",
          "VIRTUAL_ENV",
          "LD_LIBRARY_PATH",
          "INTEL_OPENVINO_DIR",
          "LATHE_OPENVINO",
          "LATHE_CLASSPATH",
          "LATHE_SLICES",
          "OMP_NUM_THREADS");

  /** A fingerprint also holds a provider's settings, which may be anything. */
  private static final List<String> VERSIONS =
      List.of("compiler", "cublaslt", "cudnn", "nvrtc", "onnxruntime", "openvino", "version");

  private final Map<String, String> environment;
  private final Redaction redaction;

  MachineProbe(Map<String, String> environment) {
    this.environment = environment;
    this.redaction =
        new Redaction(
            List.of(System.getProperty("user.home", ""), environment.getOrDefault("HOME", "")),
            System.getProperty("user.name", ""));
  }

  Machine take() {
    return new Machine(redacted(Host.facts()), variables(), cuda(), providers());
  }

  Map<String, String> variables() {
    Map<String, String> set = new LinkedHashMap<>();
    for (String name : VARIABLES) {
      String value = environment.get(name);
      if (value != null) {
        set.put(name, value.isEmpty() ? "(empty)" : value);
      }
    }
    return redacted(set);
  }

  private List<Part> cuda() {
    try {
      return GpuStack.installed().survey().stream().map(this::part).toList();
    } catch (LatheException e) {
      return List.of(part(Finding.absent("back end", e.getMessage())));
    }
  }

  private List<Part> providers() {
    List<Part> broken = new ArrayList<>();
    List<Part> parts = new ArrayList<>();
    try (Workers workers = new Workers(Lineup.DEFAULT_TIMEOUT, MachineProbe::needsAWorker)) {
      new Lineup(List.of(), Map.of(), true, Lineup.DEFAULT_TIMEOUT)
          .providers(workers, problem -> broken.add(part(Finding.absent("(unnamed)", problem))))
          .forEach(provider -> parts.add(provider(provider)));
    } catch (LatheException e) {
      broken.add(part(Finding.absent("(all)", e.getMessage())));
    }
    parts.addAll(broken);
    return List.copyOf(parts);
  }

  /**
   * In a worker, a library that crashes is a finding too. Lathe's other providers need only ONNX
   * Runtime, which this process loads anyway to ask for its version.
   */
  private static boolean needsAWorker(Provider provider) {
    Provider own = Lineup.unwrapped(provider);
    return own.device() != Device.CPU
        || own.library().isPresent()
        || !own.getClass().getName().startsWith("io.lathe.internal.");
  }

  private Part provider(Provider provider) {
    Provider own = Lineup.unwrapped(provider);
    try {
      (needsAWorker(provider) ? provider : own).checkAvailable();
      List<String> facts =
          new ArrayList<>(
              List.of(Report.label(own.device()) + " " + Report.label(own.precision())));
      new TreeMap<>(own.fingerprint())
          .forEach(
              (key, value) -> {
                if (VERSIONS.contains(key)) {
                  // A library that stands for its version comes with its size.
                  facts.add(key + " " + value.replaceFirst("^(lib\\S+) \\d+$", "$1"));
                }
              });
      String location = own.library().or(() -> jar(own)).map(Path::toString).orElse(null);
      return part(new Finding(own.name(), String.join(", ", facts), location, null));
    } catch (RuntimeException | LinkageError e) {
      String why = e instanceof LatheException ? e.getMessage() : e.toString();
      return part(Finding.absent(own.name(), String.valueOf(why)));
    }
  }

  private static Optional<Path> jar(Provider provider) {
    CodeSource source = provider.getClass().getProtectionDomain().getCodeSource();
    try {
      return source == null
              || source.getLocation() == null
              || !source.getLocation().getProtocol().equals("file")
          ? Optional.empty()
          : Optional.of(Path.of(source.getLocation().toURI()));
    } catch (URISyntaxException _) {
      return Optional.empty();
    }
  }

  private Part part(Finding finding) {
    return new Part(
        finding.name(),
        redacted(finding.value()),
        redacted(finding.location()),
        redacted(finding.problem()));
  }

  private @Nullable String redacted(@Nullable String text) {
    return text == null ? null : redaction.of(text);
  }

  private Map<String, String> redacted(Map<String, String> facts) {
    Map<String, String> result = new LinkedHashMap<>();
    facts.forEach((key, value) -> result.put(key, redaction.of(value)));
    return Collections.unmodifiableMap(result);
  }
}
