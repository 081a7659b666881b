package io.lathe.internal.numerics.report;

import io.lathe.internal.report.chart.Axis;
import io.lathe.internal.report.chart.LineChart;
import io.lathe.internal.report.chart.Tone;
import io.lathe.numerics.Mode;
import io.lathe.numerics.NumericsReport;
import io.lathe.numerics.NumericsReport.Cell;
import io.lathe.numerics.NumericsReport.Column;
import java.util.Arrays;
import java.util.List;
import java.util.function.DoubleUnaryOperator;
import java.util.function.IntPredicate;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Error by depth. */
record DepthCharts(NumericsReport report) {
  private static final String SCALE =
      "Higher is better: 6 dB is one bit. What is exact lies at the top, and what is lost at 0.";

  /** A layer that only reorders sums has about 140 dB, which would flatten all the others. */
  private static final double CEILING = 90;

  LineChart cumulative() {
    List<Column> columns = new Findings(report).lossy();
    List<LineChart.Curve> curves =
        columns.stream()
            .map(
                column ->
                    new LineChart.Curve(
                        column.mode().toString(),
                        "worst output, in dB: "
                            + ErrorMeasure.SQNR.text(Findings.atOutputs(column)),
                        // Thick, so that it shows beneath bfp-approx.
                        column.mode() == Mode.BFP ? Tone.BASELINE : Tone.PLAIN,
                        curve(column, ErrorKind.CUMULATIVE),
                        overflows(column)))
            .toList();
    return chart("Cumulative error by depth", SCALE + " Dots mark overflows.", List.of(), curves);
  }

  LineChart of(Column column) {
    List<String> worst = new Findings(report).worst(column);
    List<Double> dots = depths(i -> worst.contains(report.layers().get(i).name()));
    return chart(
        "Error by depth in " + column.mode(),
        SCALE + " Dots mark the worst layers, and dashed lines overflows.",
        overflows(column),
        List.of(
            new LineChart.Curve("own", "", Tone.PLAIN, curve(column, ErrorKind.OWN), dots),
            new LineChart.Curve(
                "cumulative", "", Tone.BASELINE, curve(column, ErrorKind.CUMULATIVE), List.of())));
  }

  private LineChart chart(
      String title, String caption, List<Double> guides, List<LineChart.Curve> curves) {
    int depth = report.layers().size();
    List<Axis.Tick> ticks =
        Axis.counts("", DoubleStream.of(depth)).ticks().stream()
            .filter(tick -> tick.value() <= depth)
            .toList();
    double[] levels =
        curves.stream()
            .flatMapToDouble(
                c -> IntStream.rangeClosed(1, depth).mapToDouble(c.function()::applyAsDouble))
            .toArray();
    boolean coarse = Arrays.stream(levels).anyMatch(level -> level < CEILING);
    DoubleStream shown =
        Arrays.stream(levels).filter(Double::isFinite).map(v -> coarse ? Math.min(v, CEILING) : v);
    return new LineChart(
        title,
        caption,
        new Axis("layer", 0, depth, false, ticks),
        Axis.linear(ErrorMeasure.SQNR.title, "", shown),
        guides,
        curves,
        depth);
  }

  /** A layer that the mode lacks continues the line of the one before it. */
  private DoubleUnaryOperator curve(Column column, ErrorKind kind) {
    double[] levels = new double[report.layers().size()];
    for (int i = 0; i < levels.length; i++) {
      levels[i] =
          Findings.cell(column, report.layers().get(i))
              .map(cell -> kind.of(cell).sqnr())
              .orElse(i == 0 ? Double.POSITIVE_INFINITY : levels[i - 1]);
    }
    return depth -> levels[Math.clamp(Math.round(depth) - 1, 0, levels.length - 1)];
  }

  private List<Double> overflows(Column column) {
    return depths(
        i -> Findings.cell(column, report.layers().get(i)).map(Cell::overflows).orElse(0L) > 0);
  }

  private List<Double> depths(IntPredicate marked) {
    return IntStream.range(0, report.layers().size())
        .filter(marked)
        .mapToObj(i -> i + 1.0)
        .toList();
  }
}
