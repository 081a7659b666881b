package io.lathe.internal.util;

import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The cores that this process may use, within its CPU mask and its container's limit. */
public final class Cores {
  private static final String CPUINFO = UserFiles.textIfAny(Path.of("/proc/cpuinfo"));
  private static final Set<Integer> MASK = mask(UserFiles.textIfAny(Path.of("/proc/self/status")));
  private static final int PHYSICAL = physical(CPUINFO, MASK);

  private Cores() {}

  /** Returns how many threads can compute at once, each on a physical core of its own. */
  public static int usable() {
    int allowed = Runtime.getRuntime().availableProcessors();
    return PHYSICAL == 0 ? allowed : Math.min(PHYSICAL, allowed);
  }

  /** Whether the system tells of its processors, as Linux does. */
  public static boolean areKnown() {
    return !MASK.isEmpty();
  }

  /** Whether a limit, such as a container's, allows fewer processors than the mask does. */
  public static boolean areLimited() {
    return Runtime.getRuntime().availableProcessors() < MASK.size();
  }

  /** Returns the text of {@code /proc/cpuinfo}, which is empty on other systems than Linux. */
  public static String cpuinfo() {
    return CPUINFO;
  }

  /** Returns the values of the lines that have one of these names, given as a pattern. */
  public static List<String> field(String text, String names) {
    return Pattern.compile("(?m)^(?:" + names + ")\\h*:(.*)$")
        .matcher(text)
        .results()
        .map(line -> line.group(1).strip())
        .toList();
  }

  /** Reads a list such as {@code 0-3,8}. */
  static Set<Integer> mask(String status) {
    return field(status, "Cpus_allowed_list").stream()
        .flatMap(list -> Stream.of(list.split(",")))
        .map(range -> Stream.of(range.split("-")).map(Integer::valueOf).toList())
        .flatMap(ends -> IntStream.rangeClosed(ends.getFirst(), ends.getLast()).boxed())
        .collect(Collectors.toSet());
  }

  /** Counts the cores behind the processors of a mask, or returns 0 if they are not given. */
  static int physical(String cpuinfo, Set<Integer> mask) {
    List<String> processors = field(cpuinfo, "processor");
    List<String> sockets = field(cpuinfo, "physical id");
    List<String> cores = field(cpuinfo, "core id");
    if (sockets.size() != processors.size() || cores.size() != processors.size()) {
      return 0;
    }
    Set<String> allowed = mask.stream().map(String::valueOf).collect(Collectors.toSet());
    // A container may number its processors anew here, but not in the mask.
    boolean comparable = !allowed.isEmpty() && processors.containsAll(allowed);
    return (int)
        IntStream.range(0, processors.size())
            .filter(i -> !comparable || allowed.contains(processors.get(i)))
            .mapToObj(i -> List.of(sockets.get(i), cores.get(i)))
            .distinct()
            .count();
  }
}
