package io.lathe.internal.report.page;

import static io.lathe.internal.text.Numbers.millis;

import io.lathe.internal.measure.Speedup;
import io.lathe.internal.measure.Timings.Latency;
import io.lathe.internal.report.Evidence;
import io.lathe.internal.report.Mixture;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.chart.Axis;
import io.lathe.internal.report.chart.LineChart;
import io.lathe.internal.report.chart.RowChart;
import io.lathe.internal.report.chart.RowChart.Bar;
import io.lathe.internal.report.chart.RowChart.Dot;
import io.lathe.internal.report.chart.RowChart.Mark;
import io.lathe.internal.report.chart.RowChart.Pin;
import io.lathe.internal.report.chart.RowChart.Whisker;
import io.lathe.internal.report.chart.Tone;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import io.lathe.plan.Profile;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.DoubleStream;
import org.jspecify.annotations.Nullable;

/** A report's charts, for the page and for figures. */
public final class Charts {
  private static final int BINS = 80;
  private static final int OPERATORS = 8;

  /** How high a bin with a single call in it is drawn, so that a tail can be seen. */
  private static final double LEAST_HEIGHT = 0.06;

  private static final String NOT_TIMED = "No candidate was timed.";

  private final Report report;
  private final Evidence evidence;

  public Charts(Report report) {
    this.report = report;
    this.evidence = new Evidence(report);
  }

  /** Returns each candidate's distribution over the whole workload. */
  public RowChart latency() {
    Map<Report.Row, Mixture> mixtures = new LinkedHashMap<>();
    evidence.timed().forEach(each -> mixtures.put(each.row(), evidence.mixture(each.row())));
    String title =
        report.workload().size() > 1 ? "Latency over the weighted cases" : "Latency of a call";
    return distributions(title, mixtures);
  }

  RowChart latency(String caseName) {
    Map<Report.Row, Mixture> mixtures = new LinkedHashMap<>();
    for (Report.Row row : report.candidates()) {
      Evidence.samples(row, caseName)
          .ifPresent(each -> mixtures.put(row, Mixture.of(caseName, each.samplesMs())));
    }
    return distributions("Latency in " + caseName, mixtures);
  }

  private RowChart distributions(String title, Map<Report.Row, Mixture> mixtures) {
    mixtures.values().removeIf(mixture -> mixture.cases().isEmpty());
    Axis axis =
        Axis.log(
            "ms a call, host to host (log scale)",
            "",
            mixtures.values().stream()
                .flatMapToDouble(each -> DoubleStream.of(each.quantile(0), each.quantile(0.99))));
    List<RowChart.Row> rows = new ArrayList<>();
    mixtures.forEach(
        (row, mixture) -> {
          Latency latency = mixture.latency();
          String label = "P50 " + millis(latency.p50());
          List<RowChart.Mark> marks = new ArrayList<>();
          marks.add(new RowChart.Histogram(heights(mixture, axis), tone(row)));
          marks.add(new Pin(latency.p50(), false));
          if (mixture.supports(0.99)) {
            label += ", P99 " + millis(latency.p99());
            marks.add(new Pin(latency.p99(), true));
          }
          rows.add(row(row, label, marks));
        });
    String caption =
        "Histograms of the timed calls, each scaled to its own peak. The solid line is the median and"
            + " any dashed one the 99th percentile. Calls beyond the axis count in its last bar.";
    return new RowChart(title, rows.isEmpty() ? NOT_TIMED : caption, axis, List.of(), rows);
  }

  private static List<Double> heights(Mixture mixture, Axis axis) {
    double[] bins = new double[BINS];
    for (Mixture.Call call : mixture.calls().toList()) {
      bins[Math.min((int) (axis.position(call.millis()) * BINS), BINS - 1)] += call.weight();
    }
    double peak = Arrays.stream(bins).max().orElseThrow();
    return Arrays.stream(bins)
        .mapToObj(bin -> bin == 0 ? 0 : Math.max(bin / peak, LEAST_HEIGHT))
        .toList();
  }

  public RowChart p99() {
    List<Double> limit = Optional.ofNullable(report.policy().limits().p99Ms()).stream().toList();
    List<RowChart.Row> rows = new ArrayList<>();
    List<Double> values = new ArrayList<>(limit);
    for (Evidence.Timed each : evidence.timed()) {
      Pin median = new Pin(each.latency().p50(), false);
      Double p99 = evidence.p99(each.row()).orElse(null);
      rows.add(
          p99 == null
              ? row(each.row(), "too few calls", List.of(median))
              : row(
                  each.row(),
                  millis(p99) + " ms",
                  List.of(new Bar(0, p99, tone(each.row())), median)));
      values.add(p99 == null ? each.latency().p50() : p99);
    }
    String caption =
        "Bars end at the 99th percentile of the workload; lower is better. The solid line is the median."
            + (limit.isEmpty()
                ? ""
                : " The dashed line is the limit, " + Numbers.exact(limit.getFirst()) + " ms.");
    return new RowChart(
        "P99 latency",
        rows.isEmpty() ? NOT_TIMED : Table.oneLine(caption + " " + Sentences.fewCalls(report)),
        Axis.linear("ms a call, host to host", "", values.stream().mapToDouble(v -> v)),
        limit,
        rows);
  }

  public RowChart speedup() {
    List<RowChart.Row> rows = new ArrayList<>();
    List<Double> values = new ArrayList<>(List.of(1.0));
    for (Report.Row row : report.candidates()) {
      Double ratio = row.speedup();
      if (ratio != null) {
        rows.add(speedup(row, note(row), ratio, evidence.speedup(row), values));
        if (evidence.isSelected(row)) {
          evidence
              .confirmed()
              .ifPresent(
                  fresh ->
                      rows.add(speedup(row, "confirmation run", fresh.ratio(), fresh, values)));
        }
      }
    }
    boolean bounded = rows.stream().anyMatch(row -> row.marks().size() > 1);
    String caption =
        "Higher is better; the dashed line is the baseline."
            + (bounded ? " Whiskers are 95% confidence intervals." : "");
    return new RowChart(
        "Speed-up over the baseline",
        rows.isEmpty() ? "There is no baseline with times to compare with." : caption,
        Axis.linear(
            "speed-up, by " + Sentences.objective(report),
            "x",
            values.stream().mapToDouble(v -> v)),
        List.of(1.0),
        rows);
  }

  private RowChart.Row speedup(
      Report.Row row, String note, double ratio, @Nullable Speedup bounds, List<Double> values) {
    List<Mark> marks = new ArrayList<>(List.of(new Bar(0, ratio, tone(row))));
    values.add(ratio);
    if (bounds != null) {
      marks.add(new Whisker(bounds.lowerBound(), bounds.upperBound()));
      // One wild interval must not shrink every bar to nothing.
      values.add(Math.min(bounds.upperBound(), 2 * ratio));
    }
    String value =
        Numbers.ratio(ratio) + (bounds == null ? "" : " (" + Numbers.bounds(bounds) + ")");
    return new RowChart.Row(Table.oneLine(row.name()), note, value, marks);
  }

  public RowChart parity() {
    List<RowChart.Row> rows = new ArrayList<>();
    List<Double> values = new ArrayList<>(List.of(1e-8));
    for (Report.Row row : report.candidates()) {
      if (row.parity().isEmpty()) {
        continue;
      }
      boolean passed = Evidence.passed(row.parity());
      Double error = Evidence.worstL2(row.parity());
      Double limit = evidence.l2Limit(row);
      List<Mark> marks = new ArrayList<>();
      if (limit != null) {
        marks.add(new Pin(limit, true));
        values.add(limit);
      }
      if (error != null) {
        marks.add(
            new Dot(error, !passed ? Tone.BAD : tone(row) == Tone.BAD ? Tone.PLAIN : tone(row)));
        values.add(error);
      }
      String result = passed ? "passed" : "failed";
      rows.add(row(row, error == null ? result : Numbers.error(error) + ", " + result, marks));
    }
    String caption =
        "The dot is the largest error of any output in any check, and the dashed line the limit for the"
            + " plan's precision. An error of 0 lies at the left edge. A plan also fails on a single element"
            + " out of bounds.";
    return new RowChart(
        "Output parity with the reference",
        rows.isEmpty() ? "No candidate was compared with the reference." : caption,
        Axis.log("relative L2 error (log scale)", "", values.stream().mapToDouble(v -> v)),
        List.of(),
        rows);
  }

  /** Returns how often each rewrite pass applied, and how often it matched but declined. */
  public RowChart passes() {
    Report.Rewrites rewrites = report.rewrites();
    List<String> declines = rewrites.declined().stream().map(Rewriter.Declined::rule).toList();
    Set<String> rules = new LinkedHashSet<>(rewrites.hits().keySet());
    rules.addAll(declines);
    List<RowChart.Row> rows = new ArrayList<>();
    DoubleStream.Builder totals = DoubleStream.builder();
    for (String rule : rules) {
      int applied = rewrites.hits().getOrDefault(rule, 0);
      long declined = declines.stream().filter(rule::equals).count();
      double total = (double) applied + declined;
      totals.add(total);
      rows.add(
          new RowChart.Row(
              Table.oneLine(rule),
              "",
              applied + " applied, " + declined + " declined",
              List.of(new Bar(0, applied, Tone.GOOD), new Bar(applied, total, Tone.CAUTION))));
    }
    String caption =
        Sentences.nodes(rewrites)
            + ". Each bar has the places where a pass applied (green), then those where it matched but"
            + " declined (amber). Passes that matched nothing are left out.";
    return new RowChart(
        "Pass coverage",
        rows.isEmpty() ? "No rewrite pass matched anything in this model." : caption,
        Axis.counts("places in the graph", totals.build()),
        List.of(),
        rows);
  }

  RowChart bottlenecks() {
    Profile profile = report.profile();
    List<Profile> groups = DetailTables.byOperator(profile).stream().limit(OPERATORS).toList();
    return new RowChart(
        "The costliest operators of the original model",
        profile.method(),
        Axis.linear("ms a call", "", groups.stream().mapToDouble(Profile::totalMillis)),
        List.of(),
        groups.stream()
            .map(
                group ->
                    new RowChart.Row(
                        group.entries().getFirst().op(),
                        Numbers.count(group.entries().size(), "node"),
                        DetailTables.share(group.totalMillis(), profile.totalMillis()),
                        List.of(new Bar(0, group.totalMillis(), Tone.PLAIN))))
            .toList());
  }

  /**
   * Returns each plan's total time over the baseline's, as calls add up. The totals themselves
   * would lie on top of each other just where it matters.
   */
  Optional<LineChart> breakEven() {
    Evidence.Timed baseline = evidence.timed(report.baseline()).orElse(null);
    if (baseline == null || evidence.timed().size() < 2) {
      return Optional.empty();
    }
    List<Double> expected =
        Optional.ofNullable(report.expectedCalls()).stream().map(Long::doubleValue).toList();
    List<LineChart.Curve> curves = new ArrayList<>();
    double last = Math.max(1e4, expected.isEmpty() ? 0 : 3 * expected.getFirst());
    DoubleUnaryOperator base = total(baseline);
    for (Evidence.Timed each : evidence.timed()) {
      Report.Row row = each.row();
      DoubleUnaryOperator total = total(each);
      List<Double> crossing =
          Optional.ofNullable(row.breakEvenCalls()).stream()
              .filter(n -> n > 1)
              .map(Long::doubleValue)
              .toList();
      // Far enough for the curve to have levelled out.
      last = Math.max(last, 30 * total.applyAsDouble(0) / each.latency().mean());
      last = Math.max(last, crossing.isEmpty() ? 0 : 3 * crossing.getFirst());
      curves.add(
          new LineChart.Curve(
              row.name(),
              note(row),
              evidence.isBaseline(row)
                  ? Tone.BASELINE
                  : evidence.isSelected(row) ? Tone.GOOD : Tone.PLAIN,
              calls -> total.applyAsDouble(calls) / base.applyAsDouble(calls),
              crossing));
    }
    Axis x = Axis.log("calls served (log scale)", "", DoubleStream.of(10, last));
    DoubleStream ends =
        curves.stream()
            .flatMapToDouble(curve -> DoubleStream.of(x.min(), x.max()).map(curve.function()));
    return Optional.of(
        new LineChart(
            "Total time against the baseline's",
            "Total time is set-up, first calls, and the mean for each call after them. A plan has repaid its"
                + " set-up where its curve falls below 1x."
                + (expected.isEmpty() ? "" : " The dashed line is the expected number of calls.")
                + " A saved bundle opens without tuning again.",
            x,
            Axis.log("total time over the baseline's (log scale; lower is better)", "x", ends),
            expected,
            curves));
  }

  /** Returns the milliseconds spent after a number of calls. */
  private static DoubleUnaryOperator total(Evidence.Timed each) {
    double start = 1000 * Objects.requireNonNullElse(each.row().startupSeconds(), 0.0);
    return calls -> start + calls * each.latency().mean();
  }

  private RowChart.Row row(Report.Row row, String value, List<Mark> marks) {
    return new RowChart.Row(Table.oneLine(row.name()), note(row), value, marks);
  }

  private String note(Report.Row row) {
    String role = evidence.role(row);
    return row.status() == Report.Status.VALID
        ? role
        : (role.isEmpty() ? "" : role + ", ") + row.status();
  }

  private Tone tone(Report.Row row) {
    if (row.status() != Report.Status.VALID) {
      return Tone.BAD;
    }
    return evidence.isSelected(row)
        ? Tone.GOOD
        : evidence.isBaseline(row) ? Tone.BASELINE : Tone.PLAIN;
  }
}
