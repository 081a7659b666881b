package io.lathe.internal.report.page;

import static io.lathe.internal.text.Numbers.NONE;
import static io.lathe.internal.text.Numbers.bounds;
import static io.lathe.internal.text.Numbers.count;
import static io.lathe.internal.text.Numbers.mebibytes;
import static io.lathe.internal.text.Numbers.millis;
import static io.lathe.internal.text.Numbers.ratio;
import static io.lathe.internal.text.Numbers.seconds;

import io.lathe.internal.measure.Memory;
import io.lathe.internal.measure.Speedup;
import io.lathe.internal.measure.Speedups;
import io.lathe.internal.measure.Timings.Latency;
import io.lathe.internal.report.ConfirmationRun;
import io.lathe.internal.report.Evidence;
import io.lathe.internal.report.Mixture;
import io.lathe.internal.report.Report;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The tables of a report's times and costs, worded once for the terminal, the page and LaTeX. */
public record ReportTables(Report report) {
  private static final String BOUNDS = ">95% CI";

  /** Returns every candidate, with the figures that decide. */
  Table candidates() {
    return candidates(report.candidates());
  }

  public Table candidates(List<Report.Row> rows) {
    Evidence evidence = new Evidence(report);
    Table table =
        new Table(
            "candidate", "status", ">mean ms", BOUNDS, ">p99 ms", ">speed-up", BOUNDS, "role");
    Comparator<Report.Row> timedFirst = Comparator.comparing(row -> row.latencyMs() == null);
    for (Report.Row row : rows.stream().sorted(timedFirst).toList()) {
      table.add(
          row.name(),
          row.status().toString(),
          time(row.latencyMs(), Latency::mean),
          bounds(row.meanBoundsMs()),
          millis(evidence.p99(row).orElse(null)),
          ratio(row.speedup()),
          bounds(evidence.speedup(row)),
          evidence.role(row));
    }
    return table;
  }

  /** Returns, in brief, what else is known of each candidate that was built. */
  Table brief() {
    Table table =
        new Table(
            "candidate",
            ">p50 ms",
            ">rel. L2",
            ">set-up s",
            ">first ms",
            ">host MiB",
            ">GPU MiB",
            ">break-even",
            ">total s");
    built()
        .forEach(
            row ->
                table.add(
                    row.name(),
                    time(row.latencyMs(), Latency::p50),
                    Numbers.error(Evidence.worstL2(row.parity())),
                    seconds(row.buildSeconds()),
                    millis(row.firstCallMs()),
                    mebibytes(Evidence.memory(row).hostIncrementalBytes()),
                    mebibytes(Evidence.memory(row).deviceIncrementalBytes()),
                    breakEven(row),
                    seconds(row.projectedSeconds())));
    return table;
  }

  Table latency() {
    Table table = percentiles("candidate", ">calls/s", ">calls", ">rounds");
    Evidence evidence = new Evidence(report);
    for (Evidence.Timed each : evidence.timed()) {
      Report.Row row = each.row();
      table.add(
          percentiles(
              row.name(),
              each.latency(),
              evidence.mixture(row),
              bounds(row.meanBoundsMs()),
              Numbers.rate(row.callsPerSecond()),
              count(Evidence.calls(row)),
              count(row.rounds())));
    }
    return table;
  }

  /** Returns every candidate's times in one case. */
  Table latency(String caseName) {
    Evidence evidence = new Evidence(report);
    Table table = percentiles("candidate", ">first ms", ">speed-up", BOUNDS);
    for (Report.Row row : report.candidates()) {
      Report.Samples samples = Evidence.samples(row, caseName).orElse(null);
      Latency latency = samples == null ? null : samples.latencyMs();
      if (samples != null && latency != null) {
        Speedup speedup = evidence.speedup(row, samples);
        table.add(
            percentiles(
                row.name(),
                latency,
                Mixture.of(caseName, samples.samplesMs()),
                bounds(samples.meanBoundsMs()),
                millis(samples.firstCallMs()),
                speedup == null ? NONE : ratio(speedup.ratio()),
                bounds(speedup)));
      }
    }
    return table;
  }

  /** Returns the finalists' times in the confirmation run. */
  Table finalists() {
    Table table = percentiles("finalist", ">calls");
    ConfirmationRun run = report.confirmationRun();
    if (run != null) {
      for (ConfirmationRun.Finalist each : run.finalists()) {
        int calls = each.cases().stream().mapToInt(one -> one.samplesMs().size()).sum();
        Mixture all = new Evidence(report).mixture(each);
        table.add(percentiles(each.name(), each.latencyMs(), all, NONE, count(calls)));
      }
    }
    return table;
  }

  Table costs() {
    Table table =
        new Table(
            "candidate",
            ">set-up s",
            ">first call ms",
            ">mean ms",
            ">break-even calls",
            ">projected total s");
    built()
        .forEach(
            row ->
                table.add(
                    row.name(),
                    seconds(row.buildSeconds()),
                    millis(row.firstCallMs()),
                    time(row.latencyMs(), Latency::mean),
                    breakEven(row),
                    seconds(row.projectedSeconds())));
    return table;
  }

  Table memory() {
    Table table =
        new Table(
            "candidate", ">host added MiB", ">host peak MiB", ">GPU held MiB", ">GPU peak MiB");
    for (Report.Row row : report.candidates()) {
      Memory memory = Evidence.memory(row);
      if (!memory.equals(new Memory(null, null, null, null))) {
        table.add(
            row.name(),
            mebibytes(memory.hostIncrementalBytes()),
            mebibytes(memory.hostPeakBytes()),
            mebibytes(memory.deviceIncrementalBytes()),
            mebibytes(memory.devicePeakBytes()));
      }
    }
    return table;
  }

  /** Says whose times {@link #cases} holds. */
  public String aboutCases() {
    return "Mean time by case"
        + compared().map(row -> ", of " + row.name()).orElse("")
        + (report.baseline() == null
                || compared().map(Report.Row::name).equals(Optional.of(report.baseline()))
            ? ""
            : " against " + report.baseline());
  }

  /** Returns the baseline and its rival in each case; no rows if there is one case, or no times. */
  public Table cases() {
    Evidence evidence = new Evidence(report);
    Report.Row compared = compared().orElse(null);
    String heading =
        compared == null || evidence.isSelected(compared) ? ">selected ms" : ">challenger ms";
    Table table =
        new Table("case", ">share", ">baseline ms", heading, ">speed-up", BOUNDS, "fastest");
    if (report.workload().size() < 2 || evidence.timed().isEmpty()) {
      return table;
    }
    for (Report.Traffic each : report.workload()) {
      String name = each.name();
      Speedup speedup =
          compared == null
              ? null
              : Evidence.samples(compared, name)
                  .map(one -> evidence.speedup(compared, one))
                  .orElse(null);
      table.add(
          name,
          Numbers.percent(evidence.share(name)),
          millis(evidence.row(report.baseline()).flatMap(row -> mean(row, name)).orElse(null)),
          millis(compared == null ? null : mean(compared, name).orElse(null)),
          speedup == null ? NONE : ratio(speedup.ratio()),
          bounds(speedup),
          report.candidates().stream()
              .filter(row -> row.routes().isEmpty() && mean(row, name).isPresent())
              .min(Comparator.comparing(row -> mean(row, name).orElseThrow()))
              .map(Report.Row::name)
              .orElse(""));
    }
    return table;
  }

  private Optional<Report.Row> compared() {
    Evidence evidence = new Evidence(report);
    return evidence.rival().or(() -> evidence.row(report.selected()));
  }

  private Stream<Report.Row> built() {
    return report.candidates().stream().filter(row -> row.buildSeconds() != null);
  }

  /** The figure divides by the difference of two means, so it means nothing if that may be 0. */
  private String breakEven(Report.Row row) {
    Speedups speedups = row.speedups();
    if (speedups == null || row.name().equals(report.baseline())) {
      return NONE;
    }
    if (speedups.mean().lowerBound() <= 1 && speedups.mean().upperBound() >= 1) {
      return "unclear";
    }
    return row.breakEvenCalls() == null ? "never" : count(row.breakEvenCalls());
  }

  private static Optional<Double> mean(Report.Row row, String caseName) {
    return Evidence.samples(row, caseName).map(Report.Samples::latencyMs).map(Latency::mean);
  }

  private static String time(@Nullable Latency latency, Function<Latency, Double> statistic) {
    return latency == null ? NONE : millis(statistic.apply(latency));
  }

  private static Table percentiles(String first, String... more) {
    Stream<String> headings = Stream.of(first, ">mean ms", BOUNDS, ">p50", ">p90", ">p95", ">p99");
    return new Table(Stream.concat(headings, Stream.of(more)).toArray(String[]::new));
  }

  private static String[] percentiles(
      String name, Latency latency, Mixture calls, String bounds, String... more) {
    Stream<String> cells =
        Stream.of(
            name,
            millis(latency.mean()),
            bounds,
            millis(latency.p50()),
            calls.supports(0.9) ? millis(latency.p90()) : NONE,
            calls.supports(0.95) ? millis(latency.p95()) : NONE,
            calls.supports(0.99) ? millis(latency.p99()) : NONE);
    return Stream.concat(cells, Stream.of(more)).toArray(String[]::new);
  }
}
