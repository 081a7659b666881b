package io.lathe.env;

import com.sun.management.OperatingSystemMXBean;
import io.lathe.internal.machine.HostFacts;
import io.lathe.internal.report.Environment;
import io.lathe.internal.text.Numbers;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The OS, the CPU, the memory and the JVM. */
final class Host {
  private static final Pattern VECTOR =
      Pattern.compile(
          "sse4_2|avx.*|fma|f16c|amx_.*|asimd(hp|dp|fhm)?|sve2?|svei8mm|svebf16|i8mm|bf16|sme2?");

  /** Switches and sizes. A property's or an agent's value may be a password. */
  private static final Pattern HARMLESS =
      Pattern.compile(
          "-Xm[xsn]\\d+\\w?|-Xss\\d+\\w?|-Xint|-XX:[+-]\\w+|-XX:\\w+=[\\d.]+[kKmMgG]?"
              + "|--enable-native-access=ALL-UNNAMED");

  private Host() {}

  static Map<String, String> facts() {
    Map<String, String> common = Environment.current();
    Map<String, String> facts = new LinkedHashMap<>();
    copy(common, facts, "lathe", "os");
    HostFacts.find("/etc/os-release", "^PRETTY_NAME=\"?([^\"]+)")
        .ifPresent(name -> facts.put("distribution", name));
    copy(common, facts, "architecture", "cpu", "processors");
    HostFacts.find("/proc/cpuinfo", "^(?:flags|Features)\\s*:\\s*(.+)")
        .ifPresent(flags -> facts.put("vector_extensions", vectorExtensions(flags)));
    // Unlike /proc/meminfo, this knows a container's limit.
    if (ModuleLayer.boot().findModule("jdk.management").isPresent()
        && ManagementFactory.getOperatingSystemMXBean() instanceof OperatingSystemMXBean os) {
      facts.put("memory", gibibytes(os.getTotalMemorySize()));
    } else {
      copy(common, facts, "memory");
    }
    copy(common, facts, "java", "jvm");
    facts.put("java_home", System.getProperty("java.home", "unknown"));
    facts.put("max_heap", gibibytes(Runtime.getRuntime().maxMemory()));
    if (ModuleLayer.boot().findModule("java.management").isPresent()) {
      facts.put(
          "collectors",
          ManagementFactory.getGarbageCollectorMXBeans().stream()
              .map(GarbageCollectorMXBean::getName)
              .collect(Collectors.joining(", ")));
      facts.put("jvm_options", options(ManagementFactory.getRuntimeMXBean().getInputArguments()));
    }
    facts.put("flight_recorder", module("jdk.jfr"));
    facts.put("png_figures", module("java.desktop"));
    return facts;
  }

  static String vectorExtensions(String flags) {
    List<String> found =
        Arrays.stream(flags.split("\\s+", -1)).filter(VECTOR.asMatchPredicate()).sorted().toList();
    return found.isEmpty() ? "none" : String.join(" ", found);
  }

  static String options(List<String> all) {
    List<String> shown = all.stream().filter(HARMLESS.asMatchPredicate()).toList();
    int hidden = all.size() - shown.size();
    String text = String.join(" ", shown) + (hidden == 0 ? "" : " (" + hidden + " not shown)");
    return all.isEmpty() ? "none" : text.strip();
  }

  private static String module(String name) {
    return ModuleLayer.boot().findModule(name).isPresent()
        ? "has " + name
        : "no: this runtime lacks " + name + "; use a full JDK";
  }

  private static String gibibytes(long bytes) {
    return Numbers.number("%.1f GiB", bytes / (double) (1 << 30));
  }

  private static void copy(Map<String, String> from, Map<String, String> to, String... keys) {
    for (String key : keys) {
      String value = from.get(key);
      if (value != null) {
        to.put(key, value);
      }
    }
  }
}
