package io.lathe.internal.report;

import io.lathe.internal.measure.Speedup;
import io.lathe.internal.measure.Timings;
import io.lathe.internal.verify.Parity;
import io.lathe.plan.Profile;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A report's tables, worded once for the terminal and the page. */
final class Tables {
  private static final String NONE = "-";

  private Tables() {}

  static Table candidates(Report report) {
    Table table =
        new Table(
            "candidate", "status", ">p50 ms", ">p99 ms", ">speed-up", ">rel. L2", ">build s", "");
    for (Report.Row row : report.candidates()) {
      Timings.Latency latency = row.latencyMs();
      Double error =
          row.parity().stream()
              .flatMap(check -> check.outputs().stream())
              .map(Parity.Output::relativeL2)
              .max(Double::compare)
              .orElse(null);
      String roles =
          (row.name().equals(report.baseline()) ? "baseline, " : "")
              + (row.name().equals(report.selected()) ? "selected" : "");
      table.add(
          row.name(),
          row.status().toString(),
          latency == null ? NONE : millis(latency.p50()),
          latency == null ? NONE : millis(latency.p99()),
          row.speedup() == null ? NONE : Speedup.format(row.speedup()),
          error(error),
          number("%.1f", row.buildSeconds()),
          roles.replaceFirst(", $", ""));
    }
    return table;
  }

  /** Says why candidates are out, naming together those that share a reason. */
  static List<String> reasons(Report report) {
    Map<String, String> names = new LinkedHashMap<>();
    for (Report.Row row : report.candidates()) {
      String reason = row.reason();
      if (reason != null) {
        names.merge(reason, row.name(), (a, b) -> a + ", " + b);
      }
    }
    return names.entrySet().stream().map(e -> e.getValue() + ": " + e.getKey()).toList();
  }

  static Table operators(Profile profile, int limit) {
    Table table = new Table("operator", ">nodes", ">ms", ">share", "slowest node");
    profile.entries().stream()
        .collect(Collectors.groupingBy(Profile.Entry::op, LinkedHashMap::new, Collectors.toList()))
        .values()
        .stream()
        .map(entries -> new Profile("", slowestFirst(entries)))
        .sorted(Comparator.comparingDouble(Profile::totalMillis).reversed())
        .limit(limit)
        .forEach(
            group ->
                table.add(
                    group.entries().getFirst().op(),
                    Integer.toString(group.entries().size()),
                    millis(group.totalMillis()),
                    share(group.totalMillis(), profile),
                    "%s (%s)"
                        .formatted(
                            group.entries().getFirst().node(),
                            share(group.entries().getFirst().millis(), profile))));
    return table;
  }

  static Table nodes(Profile profile) {
    Table table = new Table("node", "operator", ">ms", ">share");
    for (Profile.Entry entry : slowestFirst(profile.entries())) {
      table.add(entry.node(), entry.op(), millis(entry.millis()), share(entry.millis(), profile));
    }
    return table;
  }

  static Table parity(Report report) {
    Table table =
        new Table("candidate", "call", "output", ">rel. L2", ">largest error", ">outliers", "");
    for (Report.Row row : report.candidates()) {
      for (Report.Check check : row.parity()) {
        String call =
            (report.workload().size() > 1 ? check.caseName() + ", " : "")
                + ("input " + check.input() + (check.afterTiming() ? ", after timing" : ""));
        for (Parity.Output output : check.outputs()) {
          table.add(
              row.name(),
              call,
              output.name(),
              error(output.relativeL2()),
              error(output.maxAbsError()),
              Long.toString(output.outliers()),
              output.failure() == null ? "passed" : "failed");
        }
        String failure = check.failure();
        if (failure != null
            && check.outputs().stream().map(Parity.Output::failure).allMatch(Objects::isNull)) {
          table.add(row.name(), call, NONE, NONE, NONE, NONE, "failed: " + failure);
        }
      }
    }
    return table;
  }

  static Table hits(Report.Rewrites rewrites) {
    Table table = new Table("rule", ">hits");
    rewrites.hits().forEach((rule, hits) -> table.add(rule, hits.toString()));
    return table;
  }

  static Table declined(Report.Rewrites rewrites) {
    Table table = new Table("declined", "node", "reason");
    rewrites.declined().forEach(each -> table.add(each.rule(), each.node(), each.reason()));
    return table;
  }

  /** Returns each case's share and median times; no rows if there is only one case. */
  static Table cases(Report report) {
    Table table = new Table("case", ">share", ">baseline p50 ms", ">selected p50 ms");
    double total = report.workload().stream().mapToDouble(Report.Traffic::weight).sum();
    if (report.workload().size() > 1) {
      for (Report.Traffic each : report.workload()) {
        table.add(
            each.name(),
            number("%.1f%%", 100 * (each.weight() / total)),
            median(report, report.baseline(), each.name()),
            median(report, report.selected(), each.name()));
      }
    }
    return table;
  }

  private static String median(Report report, @Nullable String candidate, String caseName) {
    return report.candidates().stream()
        .filter(row -> row.name().equals(candidate))
        .flatMap(row -> row.cases().stream())
        .filter(samples -> samples.name().equals(caseName))
        .map(samples -> new Timings.Series(caseName, 1, samples.samplesMs()))
        .map(series -> millis(new Timings(List.of(series), List.of()).latency().p50()))
        .findFirst()
        .orElse(NONE);
  }

  /** Returns what the user said of the workload as a whole, a sentence for each thing. */
  static List<String> aboutWorkload(Report report) {
    List<String> lines = new ArrayList<>();
    if (report.workloadName() != null) {
      lines.add("Workload: " + report.workloadName() + ".");
    }
    if (report.expectedCalls() != null) {
      lines.add(String.format(Locale.ROOT, "Expected calls: %,d.", report.expectedCalls()));
    }
    return lines;
  }

  static Table workload(Report report) {
    Table table = new Table("case", "input", "type", "values");
    for (Report.Traffic each : report.workload()) {
      String origin = each.generated() ? "seeded" : "given";
      each.inputs().forEach((input, type) -> table.add(each.name(), input, type, origin));
    }
    return table;
  }

  static Table placements(Report.Row row) {
    Table table = new Table("device", "implementation", "nodes");
    for (Report.Step step : row.placements()) {
      table.add(step.device(), step.implementation(), String.join(", ", step.nodes()));
    }
    return table;
  }

  static Table facts(Map<String, String> facts) {
    Table table = new Table("name", "value");
    facts.forEach((name, value) -> table.add(name, String.valueOf(value)));
    return table;
  }

  static String millis(double millis) {
    return number(millis < 0.1 ? "%.4f" : millis < 10 ? "%.3f" : "%.2f", millis);
  }

  static String number(String format, @Nullable Double value) {
    return value == null ? NONE : String.format(Locale.ROOT, format, value);
  }

  private static String error(@Nullable Double value) {
    if (value != null && (value == 0 || value == Double.MAX_VALUE)) {
      return value == 0 ? "0" : "inf";
    }
    return number("%.1e", value);
  }

  private static String share(double millis, Profile profile) {
    return number("%.1f%%", millis == 0 ? 0 : 100 * millis / profile.totalMillis());
  }

  private static List<Profile.Entry> slowestFirst(List<Profile.Entry> entries) {
    return entries.stream()
        .sorted(Comparator.comparingDouble(Profile.Entry::millis).reversed())
        .toList();
  }
}
