package io.lathe.internal.report.export;

import io.lathe.internal.measure.Interval;
import io.lathe.internal.measure.Memory;
import io.lathe.internal.measure.Speedup;
import io.lathe.internal.measure.Speedups;
import io.lathe.internal.measure.Timings.Latency;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.report.ConfirmationRun;
import io.lathe.internal.report.ConfirmationRun.Duel;
import io.lathe.internal.report.Evidence;
import io.lathe.internal.report.Limits;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.Report.Row;
import io.lathe.internal.report.Report.Samples;
import io.lathe.plan.Profile;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A report's figures as flat sheets, with one observation in each row. */
final class Sheets {
  private final Report report;
  private final Evidence evidence;

  private record CaseRow(Row row, Samples samples) {
    List<Report.Check> checks() {
      return row.parity().stream()
          .filter(check -> check.caseName().equals(samples.name()))
          .toList();
    }
  }

  private record Call(
      String run,
      String candidate,
      String caseName,
      int index,
      @Nullable Integer round,
      double millis) {}

  private record Checked(Row row, Report.Check check, Parity.@Nullable Output output) {}

  private record Rewrite(
      String rule, String outcome, int count, @Nullable String node, @Nullable String reason) {}

  Sheets(Report report) {
    this.report = report;
    this.evidence = new Evidence(report);
  }

  /** Returns every sheet by name. */
  Map<String, Sheet<?>> all() {
    Map<String, Sheet<?>> sheets = new LinkedHashMap<>();
    sheets.put("candidates", candidates());
    sheets.put("cases", cases());
    sheets.put("confirmation", confirmation());
    sheets.put("parity", parity());
    sheets.put("profile", profile());
    sheets.put("rewrites", rewrites());
    sheets.put("samples", samples());
    return sheets;
  }

  private Sheet<Row> candidates() {
    Sheet<Row> sheet =
        new Sheet<>(report.candidates().stream())
            .column("candidate", Row::name)
            .column("status", row -> row.status().toString())
            .column("selected", evidence::isSelected)
            .column("baseline", evidence::isBaseline)
            .column("device", Row::device)
            .column("precision", Row::precision);
    times(sheet, Row::latencyMs, Row::meanBoundsMs)
        .column("calls_per_second", Row::callsPerSecond)
        .column("rounds", Row::rounds)
        .column("stopped_early", Row::stoppedEarly)
        .column("speedup", Row::speedup);
    speedups(sheet, Row::speedups);
    speedup(
            sheet,
            "lifecycle_speedup",
            row -> row.speedups() == null ? null : row.speedups().lifecycle())
        .column("build_seconds", Row::buildSeconds)
        .column("first_call_ms", Row::firstCallMs)
        .column("startup_seconds", Row::startupSeconds)
        .column("projected_seconds", Row::projectedSeconds)
        .column("break_even_calls", Row::breakEvenCalls);
    memory(sheet, Row::memory);
    return checks(sheet, Row::parity)
        .column("limits_broken", row -> names(row.limitsBroken()))
        .column("reason", Row::reason);
  }

  private Sheet<CaseRow> cases() {
    Sheet<CaseRow> sheet =
        new Sheet<>(allCases())
            .column("candidate", each -> each.row().name())
            .column("case", each -> each.samples().name())
            .column("status", each -> each.row().status().toString())
            .column("share", each -> evidence.share(each.samples().name()))
            .column("calls", each -> each.samples().samplesMs().size());
    times(sheet, each -> each.samples().latencyMs(), each -> each.samples().meanBoundsMs())
        .column("calls_per_second", each -> each.samples().callsPerSecond());
    speedups(sheet, each -> each.samples().speedups())
        .column("first_call_ms", each -> each.samples().firstCallMs())
        .column("projected_seconds", each -> each.samples().projectedSeconds())
        .column("break_even_calls", each -> each.samples().breakEvenCalls());
    memory(sheet, each -> each.samples().memory());
    return checks(sheet, CaseRow::checks)
        .column("limits_broken", each -> names(each.samples().limitsBroken()))
        .column("failure", each -> each.samples().failure());
  }

  private Sheet<Duel> confirmation() {
    Sheet<Duel> sheet =
        new Sheet<>(evidence.duels().stream())
            .column("challenger", Duel::challenger)
            .column("incumbent", Duel::incumbent);
    return speedup(sheet, "speedup", Duel::speedup)
        .column("rounds", duel -> duel.speedup().rounds())
        .column("won", Duel::won);
  }

  private Sheet<Checked> parity() {
    Stream.Builder<Checked> outputs = Stream.builder();
    for (Row row : report.candidates()) {
      for (Report.Check check : row.parity()) {
        check.outputs().forEach(output -> outputs.add(new Checked(row, check, output)));
        if (check.failure() != null
            && check.outputs().stream().allMatch(one -> one.failure() == null)) {
          outputs.add(new Checked(row, check, null));
        }
      }
    }
    return new Sheet<>(outputs.build())
        .column("candidate", each -> each.row().name())
        .column("case", each -> each.check().caseName())
        .column("input", each -> each.check().input())
        .column("after_timing", each -> each.check().afterTiming())
        .column("output", Checked::output, Parity.Output::name)
        .column("relative_l2", Checked::output, output -> output.shownL2().orElse(null))
        .column("max_abs_error", Checked::output, output -> output.shownError().orElse(null))
        .column("outliers", Checked::output, Parity.Output::outliers)
        .column(
            "failure",
            each -> each.output() == null ? each.check().failure() : each.output().failure());
  }

  private Sheet<Profile.Entry> profile() {
    return new Sheet<>(report.profile().entries().stream())
        .column("node", Profile.Entry::node)
        .column("operator", Profile.Entry::op)
        .column("ms", Profile.Entry::millis);
  }

  private Sheet<Rewrite> rewrites() {
    Stream<Rewrite> applied =
        report.rewrites().hits().entrySet().stream()
            .map(hit -> new Rewrite(hit.getKey(), "applied", hit.getValue(), null, null));
    Stream<Rewrite> declined =
        report.rewrites().declined().stream()
            .map(each -> new Rewrite(each.rule(), "declined", 1, each.node(), each.reason()));
    return new Sheet<>(Stream.concat(applied, declined))
        .column("rule", Rewrite::rule)
        .column("outcome", Rewrite::outcome)
        .column("count", Rewrite::count)
        .column("node", Rewrite::node)
        .column("reason", Rewrite::reason);
  }

  private Sheet<Call> samples() {
    // The routing plan's row repeats its calls in the confirmation run.
    Stream<Call> race =
        allCases()
            .filter(each -> each.row().routes().isEmpty())
            .flatMap(
                each ->
                    calls(
                        "race",
                        each.row().name(),
                        each.samples().name(),
                        each.samples().samplesMs(),
                        each.samples().callsPerRound()));
    Stream<Call> confirmation =
        Optional.ofNullable(report.confirmationRun()).stream()
            .flatMap(run -> run.finalists().stream())
            .flatMap(Sheets::calls);
    return new Sheet<>(Stream.concat(race, confirmation))
        .column("run", Call::run)
        .column("candidate", Call::candidate)
        .column("case", Call::caseName)
        .column("call", Call::index)
        .column("round", Call::round)
        .column("ms", Call::millis);
  }

  private Stream<CaseRow> allCases() {
    return report.candidates().stream()
        .flatMap(row -> row.cases().stream().map(each -> new CaseRow(row, each)));
  }

  private static Stream<Call> calls(ConfirmationRun.Finalist finalist) {
    return finalist.cases().stream()
        .flatMap(
            each ->
                calls(
                    "confirmation",
                    finalist.name(),
                    each.name(),
                    each.samplesMs(),
                    each.callsPerRound()));
  }

  private static Stream<Call> calls(
      String run,
      String candidate,
      String caseName,
      List<Double> samples,
      @Nullable Integer perRound) {
    return IntStream.range(0, samples.size())
        .mapToObj(
            i ->
                new Call(
                    run,
                    candidate,
                    caseName,
                    i + 1,
                    perRound == null || perRound == 0 ? null : i / perRound + 1,
                    samples.get(i)));
  }

  private static <T> Sheet<T> times(
      Sheet<T> sheet,
      Function<T, @Nullable Latency> latency,
      Function<T, @Nullable Interval> bounds) {
    return sheet
        .column("mean_ms", latency, Latency::mean)
        .column("mean_lower_ms", bounds, Interval::lower)
        .column("mean_upper_ms", bounds, Interval::upper)
        .column("p50_ms", latency, Latency::p50)
        .column("p90_ms", latency, Latency::p90)
        .column("p95_ms", latency, Latency::p95)
        .column("p99_ms", latency, Latency::p99);
  }

  private static <T> Sheet<T> speedups(Sheet<T> sheet, Function<T, @Nullable Speedups> all) {
    speedup(sheet, "mean_speedup", item -> pick(all.apply(item), Speedups::mean));
    speedup(sheet, "p50_speedup", item -> pick(all.apply(item), Speedups::p50));
    return speedup(sheet, "p99_speedup", item -> pick(all.apply(item), Speedups::p99));
  }

  private static @Nullable Speedup pick(@Nullable Speedups all, Function<Speedups, Speedup> one) {
    return all == null ? null : one.apply(all);
  }

  private static <T> Sheet<T> speedup(
      Sheet<T> sheet, String name, Function<T, @Nullable Speedup> speedup) {
    return sheet
        .column(name, speedup, Speedup::ratio)
        .column(name + "_lower", speedup, Speedup::lowerBound)
        .column(name + "_upper", speedup, Speedup::upperBound);
  }

  private static <T> void memory(Sheet<T> sheet, Function<T, @Nullable Memory> memory) {
    sheet
        .column("host_peak_bytes", memory, Memory::hostPeakBytes)
        .column("host_incremental_bytes", memory, Memory::hostIncrementalBytes)
        .column("device_peak_bytes", memory, Memory::devicePeakBytes)
        .column("device_incremental_bytes", memory, Memory::deviceIncrementalBytes);
  }

  private static <T> Sheet<T> checks(Sheet<T> sheet, Function<T, List<Report.Check>> checks) {
    return sheet
        .column(
            "parity_passed",
            item -> checks.apply(item).isEmpty() ? null : Evidence.passed(checks.apply(item)))
        .column("relative_l2", item -> Evidence.worstL2(checks.apply(item)))
        .column("max_abs_error", item -> Evidence.worstError(checks.apply(item)));
  }

  private static String names(List<Limits.Breach> breaches) {
    return breaches.stream().map(Limits.Breach::limit).distinct().collect(Collectors.joining(" "));
  }
}
