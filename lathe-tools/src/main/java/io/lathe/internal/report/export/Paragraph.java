package io.lathe.internal.report.export;

import static io.lathe.internal.text.Numbers.count;
import static io.lathe.internal.text.Numbers.millis;

import io.lathe.internal.measure.Speedup;
import io.lathe.internal.report.Evidence;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.page.Sentences;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The results as a paragraph for a paper. It claims no more than the report does. */
final class Paragraph {
  private final Report report;
  private final Evidence evidence;
  private final List<String> sentences = new ArrayList<>();

  private Paragraph(Report report) {
    this.report = report;
    this.evidence = new Evidence(report);
  }

  static String of(Report report) {
    Paragraph paragraph = new Paragraph(report);
    paragraph.setting();
    paragraph.outcome();
    Sentences.cacheHit(report).ifPresent(paragraph.sentences::add);
    report
        .warnings()
        .forEach(
            warning ->
                paragraph.sentences.add(
                    "The run warned that %s.".formatted(warning.replaceFirst("\\.$", ""))));
    return Table.oneLine(String.join(" ", paragraph.sentences));
  }

  private void setting() {
    Map<String, String> facts = report.environment();
    sentences.add(
        "We optimized %s with Lathe %s on %s%s."
            .formatted(
                report.model(),
                facts.getOrDefault("lathe", "of an unknown version"),
                Sentences.machine(report),
                facts.containsKey("onnxruntime")
                    ? ", with ONNX Runtime " + facts.get("onnxruntime")
                    : ""));
    long seeded = report.workload().stream().filter(Report.Traffic::generated).count();
    sentences.add(
        "The workload had %s, with %s inputs."
            .formatted(
                count(
                    report.workload().size(),
                    report.workload().size() > 1 ? "weighted case" : "case"),
                seeded == 0
                    ? "supplied"
                    : seeded == report.workload().size() ? "synthetic" : "partly synthetic"));
    String statuses =
        Stream.of(Report.Status.values())
            .filter(status -> having(status) > 0)
            .map(status -> having(status) + " " + status)
            .collect(Collectors.joining(", "));
    sentences.add(
        "Lathe considered %s (%s)."
            .formatted(count(report.candidates().size(), "candidate plan"), statuses));
  }

  private void outcome() {
    Evidence.Timed winner = evidence.timed(report.selected()).orElse(null);
    if (winner == null) {
      sentences.add("No plan was selected. %s".formatted(Sentences.reason(report)));
      return;
    }
    Report.Row row = winner.row();
    sentences.add(
        "The selected plan, %s (%s), had %s."
            .formatted(row.name(), row.precision(), times(winner)));
    Evidence.Timed baseline = evidence.timed(report.baseline()).orElse(null);
    if (baseline == null) {
      sentences.add("There was no valid baseline, so no speed-up is claimed.");
    } else if (evidence.isBaseline(row)) {
      sentences.add(
          "It is the baseline: no other plan was shown to be at least %sx as fast by %s."
              .formatted(Numbers.exact(report.policy().minSpeedup()), Sentences.objective(report)));
    } else {
      sentences.add(
          "The baseline, %s (%s), had %s."
              .formatted(baseline.row().name(), baseline.row().precision(), times(baseline)));
      gain(row);
    }
    sentences.add(
        "Over %s, the selected plan's largest relative L2 error against %s was %s."
            .formatted(
                count(row.parity().size(), "checked call"),
                evidence.restsOnSamples()
                    ? "the supplied sample outputs"
                    : "unoptimized ONNX Runtime on the CPU",
                Numbers.error(Evidence.worstL2(row.parity()))));
  }

  private void gain(Report.Row row) {
    Speedup confirmed = evidence.confirmed().orElse(null);
    Speedup first = evidence.speedup(row);
    if (confirmed != null) {
      sentences.add(
          "In a fresh confirmation run, the speed-up by %s was %s."
              .formatted(Sentences.objective(report), Sentences.speedup(confirmed)));
    } else if (first != null) {
      sentences.add(
          "The speed-up by %s was %s. %s"
              .formatted(
                  Sentences.objective(report), Sentences.speedup(first), Sentences.reason(report)));
    }
    Long calls = row.breakEvenCalls();
    if (calls != null && calls > 0) {
      sentences.add(
          "Setting the plan up took %s s, which %s repay."
              .formatted(Numbers.seconds(row.buildSeconds()), count(calls, "call")));
    }
  }

  private String times(Evidence.Timed plan) {
    return "a mean latency of %s ms%s and a median of %s ms%s, over %s timed host to host"
        .formatted(
            millis(plan.latency().mean()),
            plan.row().meanBoundsMs() == null
                ? ""
                : " (95% confidence interval " + Numbers.bounds(plan.row().meanBoundsMs()) + ")",
            millis(plan.latency().p50()),
            evidence
                .p99(plan.row())
                .map(p99 -> ", with a P99 of " + millis(p99) + " ms")
                .orElse(""),
            count(Evidence.calls(plan.row()), "serial call"));
  }

  private long having(Report.Status status) {
    return report.candidates().stream().filter(row -> row.status() == status).count();
  }
}
