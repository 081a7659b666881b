package io.lathe.internal.numerics.report;

import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import io.lathe.numerics.Deviation;
import io.lathe.numerics.Mode;
import io.lathe.numerics.NumericsReport;
import io.lathe.numerics.NumericsReport.Approximation;
import io.lathe.numerics.NumericsReport.Cell;
import io.lathe.numerics.NumericsReport.Column;
import io.lathe.numerics.NumericsReport.Layer;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The tables of the terminal and the page, with one column a mode. */
final class ModeTables {
  private static final int HEAVIEST_OPERATORS = 6;
  private static final int FIRST_OVERFLOWS = 5;

  private final NumericsReport report;
  private final Findings findings;
  private final Map<Mode, List<String>> worst = new HashMap<>();

  ModeTables(NumericsReport report) {
    this.report = report;
    this.findings = new Findings(report);
    findings.lossy().forEach(column -> worst.put(column.mode(), findings.worst(column)));
  }

  Table outputs() {
    Grid grid = new Grid(findings.compared(), "output");
    for (String output : report.column(report.reference()).outputs().keySet()) {
      grid.add(_ -> Optional.of(""), output);
      for (ErrorMeasure measure : ErrorMeasure.values()) {
        grid.add(
            column -> Optional.ofNullable(column.outputs().get(output)).map(measure::text),
            "- " + measure.title);
      }
    }
    return grid.table;
  }

  Table worstLayers(ErrorMeasure measure) {
    return errors(
        findings.lossy(),
        measure,
        layer -> worst.values().stream().anyMatch(names -> names.contains(layer.name())));
  }

  Table allLayers(ErrorMeasure measure) {
    return errors(findings.compared(), measure, _ -> true);
  }

  private Table errors(List<Column> columns, ErrorMeasure measure, Predicate<Layer> shown) {
    Grid grid = new Grid(columns, "layer", "error");
    for (int i = 0; i < report.layers().size(); i++) {
      Layer layer = report.layers().get(i);
      if (!shown.test(layer)) {
        continue;
      }
      // A name that may wrap comes last, where it does not part the three rows.
      boolean lengthy = new Table.Cell(layer.name(), false).lengthy();
      List<String> labels =
          List.of(
              (i + 1) + " " + layer.op(), lengthy ? "" : layer.name(), lengthy ? layer.name() : "");
      for (ErrorKind kind : ErrorKind.values()) {
        grid.add(
            column ->
                Findings.cell(column, layer)
                    .map(
                        cell -> {
                          Deviation error = kind.of(cell);
                          String mark = kind == ErrorKind.OWN ? mark(column, layer, cell) : "";
                          return error.elements() == 0 ? Numbers.NONE : mark + measure.text(error);
                        }),
            labels.get(List.of(ErrorKind.values()).indexOf(kind)),
            kind.toString());
      }
    }
    return grid.table;
  }

  /** Returns how many values overflow in the layers that have any: in all, or in the first few. */
  Table overflows(boolean all) {
    Grid grid = new Grid(report.columns(), "layer");
    Predicate<Cell> any = cell -> cell.overflows() > 0;
    report.layers().stream()
        .filter(
            layer ->
                report.columns().stream()
                    .anyMatch(c -> Findings.cell(c, layer).filter(any).isPresent()))
        .limit(all ? Long.MAX_VALUE : FIRST_OVERFLOWS)
        .forEach(
            layer ->
                grid.add(
                    column ->
                        Findings.cell(column, layer)
                            .filter(any)
                            .map(c -> Numbers.count(c.overflows())),
                    label(report.layers().indexOf(layer))));
    return grid.table;
  }

  Table times() {
    Grid grid = new Grid(report.columns(), "");
    grid.add(c -> Optional.of(time(c.mode().simulated(), c.millis())), "call, ms");
    Map<String, List<Layer>> byOp =
        report.layers().stream().collect(Collectors.groupingBy(Layer::op));
    Column reference = report.column(report.reference());
    byOp.entrySet().stream()
        .sorted(Comparator.comparingDouble(op -> -millis(reference, op.getValue())))
        .limit(HEAVIEST_OPERATORS)
        .forEach(
            op ->
                grid.add(
                    c -> Optional.of(time(layersAreSimulated(c.mode()), millis(c, op.getValue()))),
                    op.getKey() + ", ms"));
    grid.add(c -> Optional.of(Numbers.mebibytes(c.weightBytes())), "weights, MiB");
    grid.add(c -> Optional.of(Numbers.mebibytes(c.peakBytes())), "peak, MiB");
    return grid.table;
  }

  Table layerTimes() {
    return byLayer((column, cell) -> time(layersAreSimulated(column.mode()), cell.millis()));
  }

  Table layerMemory() {
    return byLayer((_, cell) -> Numbers.mebibytes(cell.liveBytes()));
  }

  Table approximations() {
    Table table =
        new Table(
            "operator",
            ">layers",
            ">SQNR in dB",
            ">MSE",
            ">max delta",
            ">exact, ms",
            ">approximate, ms",
            ">difference");
    for (Approximation each : report.approximations()) {
      double more = each.approximateMillis() - each.exactMillis();
      table.add(
          each.op(),
          Numbers.count(each.layers()),
          ErrorMeasure.SQNR.text(each.error()),
          ErrorMeasure.MSE.text(each.error()),
          ErrorMeasure.MAX_DELTA.text(each.error()),
          time(false, each.exactMillis()),
          time(true, each.approximateMillis()),
          (more < 0 ? "~-" : "~+") + time(false, Math.abs(more)));
    }
    return table;
  }

  Table accuracy() {
    Grid grid = new Grid(report.columns(), "");
    report.columns().stream()
        .flatMap(column -> column.accuracy().keySet().stream())
        .distinct()
        .forEach(
            name ->
                grid.add(
                    column ->
                        Optional.ofNullable(column.accuracy().get(name)).map(v -> score(name, v)),
                    name));
    return grid.table;
  }

  /** Alone, a quantized layer is computed in FP32 between its quantizations. */
  static boolean layersAreSimulated(Mode mode) {
    return mode.simulated() || mode == Mode.INT8;
  }

  private static String score(String name, double value) {
    return switch (name) {
      case "top1", "top5", "agreement" -> Numbers.percent(value);
      case "cosine", "min_cosine" -> Numbers.number("%.5f", value);
      default -> Numbers.number("%.4g", value);
    };
  }

  private Table byLayer(BiFunction<Column, Cell, String> text) {
    Grid grid = new Grid(report.columns(), "layer");
    for (int i = 0; i < report.layers().size(); i++) {
      Layer layer = report.layers().get(i);
      grid.add(c -> Findings.cell(c, layer).map(cell -> text.apply(c, cell)), label(i));
    }
    return grid.table;
  }

  private String label(int index) {
    Layer layer = report.layers().get(index);
    return "%s %s %s".formatted(index + 1, layer.op(), layer.name());
  }

  private String mark(Column column, Layer layer, Cell cell) {
    if (cell.overflows() > 0) {
      return "!";
    }
    return worst.getOrDefault(column.mode(), List.of()).contains(layer.name()) ? "*" : "";
  }

  private static double millis(Column column, List<Layer> layers) {
    return layers.stream()
        .flatMap(layer -> Findings.cell(column, layer).stream())
        .mapToDouble(Cell::millis)
        .sum();
  }

  /** Three digits, since nine modes must fit side by side. */
  private static String time(boolean simulated, double millis) {
    String format = millis < 1 ? "%.3f" : millis < 10 ? "%.2f" : millis < 100 ? "%.1f" : "%.0f";
    return (simulated ? "~" : "") + Numbers.number(format, millis);
  }

  /** A table of labels, and then a figure for each mode. */
  private static final class Grid {
    final Table table;
    private final List<Column> columns;

    Grid(List<Column> columns, String... labels) {
      this.columns = columns;
      Stream<String> modes = columns.stream().map(column -> ">" + column.mode());
      table = new Table(Stream.concat(Stream.of(labels), modes).toArray(String[]::new));
    }

    void add(Function<Column, Optional<String>> figure, String... labels) {
      Stream<String> figures = columns.stream().map(figure).map(text -> text.orElse(Numbers.NONE));
      table.add(Stream.concat(Stream.of(labels), figures).toArray(String[]::new));
    }
  }
}
