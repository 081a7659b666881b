package io.lathe.internal.report.page;

import static io.lathe.internal.text.Numbers.NONE;
import static io.lathe.internal.text.Numbers.count;
import static io.lathe.internal.text.Numbers.error;
import static io.lathe.internal.text.Numbers.millis;

import io.lathe.internal.parity.Parity;
import io.lathe.internal.report.Evidence;
import io.lathe.internal.report.Limits;
import io.lathe.internal.report.Report;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import io.lathe.plan.Profile;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;

/** The tables of what stands behind a report's times: checks, graph, settings and failures. */
final class DetailTables {
  private DetailTables() {}

  /** Returns a profile for each operator, the costliest first, and within it likewise. */
  static List<Profile> byOperator(Profile profile) {
    return slowestFirst(profile.entries()).stream()
        .collect(Collectors.groupingBy(Profile.Entry::op, LinkedHashMap::new, Collectors.toList()))
        .values()
        .stream()
        .map(entries -> new Profile(profile.method(), entries))
        .sorted(Comparator.comparingDouble(Profile::totalMillis).reversed())
        .toList();
  }

  static Table operators(Profile profile, int limit) {
    Table table = new Table("operator", ">nodes", ">ms", ">share", "slowest node");
    for (Profile group : byOperator(profile).stream().limit(limit).toList()) {
      Profile.Entry slowest = group.entries().getFirst();
      table.add(
          slowest.op(),
          count(group.entries().size()),
          millis(group.totalMillis()),
          share(group.totalMillis(), profile.totalMillis()),
          "%s (%s)".formatted(slowest.node(), share(slowest.millis(), profile.totalMillis())));
    }
    return table;
  }

  static Table nodes(Profile profile) {
    Table table = new Table("node", "operator", ">ms", ">share");
    double total = profile.totalMillis();
    for (Profile.Entry entry : slowestFirst(profile.entries())) {
      table.add(entry.node(), entry.op(), millis(entry.millis()), share(entry.millis(), total));
    }
    return table;
  }

  /** Returns each checked candidate's worst errors. */
  static Table parity(Report report) {
    Table table =
        new Table(
            "candidate",
            "precision",
            ">calls",
            ">rel. L2",
            ">limit",
            ">largest error",
            ">outliers",
            "result");
    for (Report.Row row : report.candidates()) {
      if (!row.parity().isEmpty()) {
        table.add(
            row.name(),
            row.precision(),
            count(row.parity().size()),
            error(Evidence.worstL2(row.parity())),
            error(new Evidence(report).l2Limit(row)),
            error(Evidence.worstError(row.parity())),
            count(Evidence.outputs(row.parity()).mapToLong(Parity.Output::outliers).sum()),
            Evidence.passed(row.parity()) ? "passed" : "failed");
      }
    }
    return table;
  }

  static Table checks(List<Report.Check> checks) {
    Table table =
        new Table("case", "call", "output", ">rel. L2", ">largest error", ">outliers", "result");
    for (Report.Check check : checks) {
      String call =
          (check.input() == 0 ? "a further input" : "input " + check.input())
              + (check.afterTiming() ? ", after timing" : "");
      for (Parity.Output output : check.outputs()) {
        table.add(
            check.caseName(),
            call,
            output.name(),
            error(output.shownL2().orElse(null)),
            error(output.shownError().orElse(null)),
            count(output.outliers()),
            output.failure() == null ? "passed" : "failed: " + output.failure());
      }
      String failure = check.failure();
      if (failure != null
          && check.outputs().stream().map(Parity.Output::failure).allMatch(Objects::isNull)) {
        table.add(check.caseName(), call, "", NONE, NONE, NONE, "failed: " + failure);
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

  static Table workload(Report report) {
    Table table = new Table("case", ">share", "inputs", "values");
    for (Report.Traffic each : report.workload()) {
      table.add(
          each.name(),
          Numbers.percent(new Evidence(report).share(each.name())),
          each.rangedInputs().entrySet().stream()
              .map(input -> input.getKey() + ": " + input.getValue())
              .collect(Collectors.joining("; ")),
          each.generated() ? "seeded" : "given");
    }
    return table;
  }

  static Table policy(Report report) {
    Report.Policy policy = report.policy();
    Limits limits = policy.limits();
    Map<String, String> facts = new LinkedHashMap<>();
    facts.put("objective", Sentences.objective(report));
    facts.put("speed-up to replace the baseline", Numbers.exact(policy.minSpeedup()) + "x");
    facts.put("tuning budget", Numbers.exact(policy.budgetSeconds()) + " s");
    if (!policy.allow().isEmpty()) {
      facts.put("lossy precisions", String.join(", ", policy.allow()));
    }
    if (limits.setupSeconds() != null) {
      facts.put("limit on set-up", Numbers.exact(limits.setupSeconds()) + " s");
    }
    if (limits.firstCallMs() != null) {
      facts.put("limit on a first call", Numbers.exact(limits.firstCallMs()) + " ms");
    }
    if (limits.memoryBytes() != null) {
      facts.put("limit on memory", Numbers.mebibytes(limits.memoryBytes()) + " MiB");
    }
    if (limits.p99Ms() != null) {
      facts.put("limit on P99", Numbers.exact(limits.p99Ms()) + " ms");
    }
    return Table.of("setting", facts);
  }

  /** Returns how many nodes each candidate runs on each device. */
  static Table devices(Report report) {
    Table table = new Table("candidate", "device", ">steps", ">nodes");
    for (Report.Row row : report.candidates()) {
      row.placements().stream()
          .collect(
              Collectors.groupingBy(Report.Step::device, LinkedHashMap::new, Collectors.toList()))
          .forEach(
              (device, steps) ->
                  table.add(
                      row.name(),
                      device,
                      count(steps.size()),
                      count(steps.stream().mapToInt(step -> step.nodes().size()).sum())));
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

  /** Returns why each candidate is out, and what its cases add to that. */
  static Table failures(Report report) {
    Table table = new Table("candidate", "status", "case", "reason");
    for (Report.Row row : report.candidates()) {
      String reason = Objects.requireNonNullElse(row.reason(), "");
      String status = row.status().toString();
      if (row.status() != Report.Status.VALID) {
        table.add(row.name(), status, "", reason);
      }
      for (Report.Samples each : row.cases()) {
        String failure = each.failure();
        if (failure != null && !reason.contains(failure)) {
          table.add(row.name(), status, each.name(), failure);
        }
        each.limitsBroken().stream()
            .filter(breach -> !reason.contains(breach.message()))
            .forEach(breach -> table.add(row.name(), status, each.name(), breach.message()));
      }
    }
    return table;
  }

  static String share(double millis, double total) {
    return Numbers.percent(millis == 0 ? 0 : millis / total);
  }

  private static List<Profile.Entry> slowestFirst(List<Profile.Entry> entries) {
    return entries.stream()
        .sorted(Comparator.comparingDouble(Profile.Entry::millis).reversed())
        .toList();
  }
}
