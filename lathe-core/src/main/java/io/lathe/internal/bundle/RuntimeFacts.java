package io.lathe.internal.bundle;

import io.lathe.internal.machine.HostFacts;
import io.lathe.plan.Device;
import io.lathe.plan.Provider;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * All that decides a saved plan's answers, apart from its files: the hardware, the driver, the
 * libraries and Lathe. Bundles are handed to others, so no fact names a host, a user or a path.
 */
public final class RuntimeFacts {
  private static final String UNKNOWN = "unknown";

  private static final class Host {
    static final Map<String, String> FACTS =
        Map.of(
            "platform", System.getProperty("os.name") + " " + System.getProperty("os.arch"),
            "cpu", HostFacts.cpu().orElse(UNKNOWN),
            "instruction sets",
                HexFormat.of().toHexDigits(HostFacts.instructionSets().toString().hashCode()),
            "lathe", build(Version.class));
  }

  private RuntimeFacts() {}

  /** Returns the facts that hold for any provider. Only the first call takes time. */
  public static SortedMap<String, String> ofHost() {
    return new TreeMap<>(Host.FACTS);
  }

  /** Returns the facts for the plan in a folder, on this machine. */
  public static SortedMap<String, String> of(Provider provider, Path plan) {
    SortedMap<String, String> facts = ofHost();
    facts.put(provider.name(), build(provider.getClass()));
    try {
      facts.putAll(provider.environment(plan));
    } catch (RuntimeException _) {
      facts.put(provider.name(), UNKNOWN);
    }
    if (provider.device() == Device.CUDA) {
      facts.computeIfAbsent("gpu", _ -> HostFacts.nvidiaGpus());
      HostFacts.nvidiaDriver().ifPresent(version -> facts.put("nvidia driver", version));
    }
    return facts;
  }

  /** Says how the facts have changed. What is not known is not taken to be the same. */
  public static List<String> changes(Map<String, String> then, Map<String, String> now) {
    return Stream.concat(then.keySet().stream(), now.keySet().stream())
        .distinct()
        .sorted()
        .filter(
            key -> !then.getOrDefault(key, "").equals(now.get(key)) || UNKNOWN.equals(now.get(key)))
        .map(
            key ->
                "%s was %s and is %s"
                    .formatted(
                        key, then.getOrDefault(key, UNKNOWN), now.getOrDefault(key, UNKNOWN)))
        .toList();
  }

  /** A release's number stands for its code, in whatever jar that is packed. */
  public static String build(Class<?> type) {
    String version = Version.current();
    boolean released = version.matches("[0-9.]+") && Providers.isOurs(type);
    return released ? version : "build " + Version.ofCode(type);
  }
}
