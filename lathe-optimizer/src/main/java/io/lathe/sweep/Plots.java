package io.lathe.sweep;

import io.lathe.error.BadInputException;
import io.lathe.internal.report.ReportFile;
import io.lathe.internal.report.chart.Axis;
import io.lathe.internal.report.chart.LineChart;
import io.lathe.internal.report.chart.Png;
import io.lathe.internal.report.chart.RowChart;
import io.lathe.internal.report.chart.Tone;
import io.lathe.internal.report.page.PlainPage;
import io.lathe.internal.report.page.Section;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import io.lathe.internal.util.AtomicFiles;
import io.lathe.sweep.SweepResult.Latency;
import io.lathe.sweep.SweepResult.Row;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;
import org.jspecify.annotations.Nullable;

/** A sweep in charts. */
final class Plots {
  private static final int MAX_TICKS = 8;

  private final SweepResult result;
  private final Tables tables;

  Plots(SweepResult result) {
    this.result = result;
    this.tables = new Tables(result);
  }

  static void check(Path file) {
    if (!endsIn(file, ".html") && !endsIn(file, ".png")) {
      throw new BadInputException("a plot's name ends in .html or .png, unlike " + file);
    }
    if (Files.isDirectory(file)) {
      throw new BadInputException("cannot write " + file + ": it is a folder");
    }
    ReportFile.requireNotItsPage(file);
  }

  private static boolean endsIn(Path file, String ending) {
    return file.toString().toLowerCase(Locale.ROOT).endsWith(ending);
  }

  void write(Path file) {
    check(file);
    if (endsIn(file, ".png")) {
      AtomicFiles.write(file, Png.of(spread()));
    } else {
      AtomicFiles.writeString(file, page());
    }
  }

  private String page() {
    Section throughput = new Section("Throughput");
    Section latency = new Section("Latency");
    if (Tables.series(result.rows()).stream().anyMatch(series -> series.size() > 1)) {
      throughput.chart(byBatch("Throughput by batch size", "items/s", Tables::throughput, null));
      latency.chart(
          byBatch("P99 by batch size", "ms", row -> row.latencyMs().p99(), result.maxP99Ms()));
    }
    List<Section> sections =
        List.of(
            throughput
                .table("Throughput and memory", tables.load())
                .table("The whole GPU, by NVML", tables.gpu()),
            latency.chart(spread()).table("Time of a call, in ms", tables.latency()),
            new Section("Conditions")
                .table("Rows that failed", tables.failures())
                .table("Shapes", tables.shapes())
                .text(result.notes())
                .table("Hardware and versions", Table.of("fact", result.environment())));
    return new PlainPage(
            "Lathe's benchmark", tables.title(), tables.verdicts(), List.of(), sections)
        .html();
  }

  private LineChart byBatch(
      String title, String unit, ToDoubleFunction<Row> figure, @Nullable Double limit) {
    List<LineChart.Curve> curves = new ArrayList<>();
    for (List<Row> series : Tables.series(result.rows())) {
      TreeMap<Double, Double> points = new TreeMap<>();
      series.forEach(row -> points.put(batch(row), figure.applyAsDouble(row)));
      curves.add(
          new LineChart.Curve(
              tables.label(series.getFirst()),
              "",
              Tone.PLAIN,
              at -> between(points, at),
              List.copyOf(points.keySet())));
    }
    if (limit != null) {
      curves.add(new LineChart.Curve("limit", "", Tone.BAD, _ -> limit, List.of()));
    }
    DoubleStream values = withLimit(result.rows().stream().mapToDouble(figure), limit);
    return new LineChart(
        title,
        "The dots were measured; the lines only join them.",
        batchAxis(),
        Axis.linear(unit, "", values),
        List.of(),
        curves);
  }

  private Axis batchAxis() {
    double[] sizes = result.rows().stream().mapToDouble(Plots::batch).distinct().sorted().toArray();
    Axis axis = Axis.log("batch size", "", DoubleStream.of(sizes));
    List<Axis.Tick> ticks = new ArrayList<>();
    double last = -1;
    for (double size : sizes) {
      if (axis.position(size) - last >= 0.5 / MAX_TICKS) {
        ticks.add(new Axis.Tick(size, Numbers.number("%.0f", size)));
        last = axis.position(size);
      }
    }
    return new Axis(axis.title(), axis.min(), axis.max(), true, ticks);
  }

  private static double batch(Row row) {
    return (double) Objects.requireNonNullElse(row.batch(), 1L);
  }

  /** Straight on a logarithmic axis, and nothing beyond the measured points. */
  private static double between(NavigableMap<Double, Double> points, double at) {
    Map.Entry<Double, Double> low = points.floorEntry(at);
    Map.Entry<Double, Double> high = points.ceilingEntry(at);
    if (low == null || high == null) {
      return Double.NaN;
    }
    double span = Math.log(high.getKey() / low.getKey());
    double share = span == 0 ? 0 : Math.log(at / low.getKey()) / span;
    return low.getValue() + share * (high.getValue() - low.getValue());
  }

  private RowChart spread() {
    Double limit = result.maxP99Ms();
    boolean choice = !tables.verdicts().isEmpty();
    List<RowChart.Row> rows = new ArrayList<>();
    for (Row row : Tables.series(result.rows()).stream().flatMap(List::stream).toList()) {
      Latency ms = row.latencyMs();
      boolean best = choice && result.best().contains(row);
      boolean over = limit != null && ms.p99() > limit;
      Tone tone = best ? Tone.GOOD : over ? Tone.BAD : Tone.PLAIN;
      rows.add(
          new RowChart.Row(
              (row.batch() == null ? "" : "batch " + row.batch() + ", ") + tables.label(row),
              best ? "best" : over ? "too slow" : "",
              Numbers.rate(Tables.throughput(row)) + " " + Tables.unit(row),
              List.of(
                  new RowChart.Bar(ms.p50(), ms.p99(), tone),
                  new RowChart.Whisker(ms.min(), ms.max()),
                  new RowChart.Dot(ms.p50(), tone))));
    }
    DoubleStream ends =
        result.rows().stream()
            .flatMapToDouble(row -> DoubleStream.of(row.latencyMs().min(), row.latencyMs().max()));
    return new RowChart(
        "Latency and throughput of " + tables.title(),
        "Each bar runs from the median to p99, and each line from the fastest call to the slowest."
            + (limit == null ? "" : " The dashed line is the limit."),
        Axis.log("time of a call, in ms", "", withLimit(ends, limit)),
        limit == null ? List.of() : List.of(limit),
        rows);
  }

  private static DoubleStream withLimit(DoubleStream values, @Nullable Double limit) {
    return limit == null ? values : DoubleStream.concat(values, DoubleStream.of(limit));
  }
}
