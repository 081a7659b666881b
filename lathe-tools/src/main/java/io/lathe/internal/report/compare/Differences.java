package io.lathe.internal.report.compare;

import io.lathe.internal.report.Evidence;
import io.lathe.internal.report.Report;
import io.lathe.internal.text.Numbers;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What was not the same in two runs, other than their times. */
record Differences(Report before, Report after) {
  private static final Set<String> HARDWARE = Set.of("architecture", "cpu", "processors", "gpu");

  /** Returns what makes the times those of different things: the hardware, and the calls. */
  List<String> fundamental() {
    List<String> found = new ArrayList<>(between("", hardware(before), hardware(after)));
    found.addAll(between("case ", inputs(before), inputs(after)));
    return found;
  }

  /** Returns the changes whose effect a comparison is there to show. */
  List<String> incidental() {
    List<String> found = new ArrayList<>(between("", settings(before), settings(after)));
    // A fact that only one report records has not been seen to change.
    found.addAll(common("", software(before), software(after)));
    found.addAll(common("the share of case ", shares(before), shares(after)));
    found.addAll(between("candidate ", statuses(before), statuses(after)));
    return found;
  }

  private static Map<String, String> hardware(Report report) {
    Map<String, String> facts = environment(report, HARDWARE::contains);
    // The GPU's description ends with its driver, whose upgrade is worth measuring.
    facts.computeIfPresent("gpu", (_, gpu) -> gpu.split(" \\(|;", 2)[0]);
    return facts;
  }

  private static Map<String, String> software(Report report) {
    return environment(
        report, key -> key.equals("gpu") || !(HARDWARE.contains(key) || key.equals("time")));
  }

  private static Map<String, String> environment(Report report, Predicate<String> keep) {
    Map<String, String> facts = new LinkedHashMap<>(report.environment());
    facts.keySet().removeIf(keep.negate());
    return facts;
  }

  private static Map<String, String> settings(Report report) {
    Map<String, String> facts = new LinkedHashMap<>();
    facts.put("the model", report.model());
    facts.put("the objective", report.policy().objective());
    facts.put("the selected plan", Objects.requireNonNullElse(report.selected(), "none"));
    return facts;
  }

  private static Map<String, String> inputs(Report report) {
    Map<String, String> cases = new LinkedHashMap<>();
    for (Report.Traffic each : report.workload()) {
      cases.put(
          each.name(),
          each.rangedInputs().entrySet().stream()
              .map(input -> input.getKey() + " " + input.getValue())
              .sorted()
              .collect(Collectors.joining(", ")));
    }
    return cases;
  }

  private static Map<String, String> shares(Report report) {
    Map<String, String> shares = new LinkedHashMap<>();
    for (Report.Traffic each : report.workload()) {
      shares.put(each.name(), Numbers.percent(new Evidence(report).share(each.name())));
    }
    return shares;
  }

  private static Map<String, String> statuses(Report report) {
    Map<String, String> statuses = new LinkedHashMap<>();
    report.candidates().forEach(row -> statuses.put(row.name(), row.status().toString()));
    return statuses;
  }

  private static List<String> common(String kind, Map<String, String> was, Map<String, String> is) {
    was.keySet().retainAll(is.keySet());
    is.keySet().retainAll(was.keySet());
    return between(kind, was, is);
  }

  private static List<String> between(
      String kind, Map<String, String> was, Map<String, String> is) {
    return Stream.concat(was.keySet().stream(), is.keySet().stream())
        .distinct()
        .filter(key -> !Objects.equals(was.get(key), is.get(key)))
        .map(
            key ->
                "%s%s was %s, and is %s"
                    .formatted(
                        kind, key, was.getOrDefault(key, "absent"), is.getOrDefault(key, "absent")))
        .toList();
  }
}
