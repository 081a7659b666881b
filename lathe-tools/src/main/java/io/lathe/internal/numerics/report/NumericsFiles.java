package io.lathe.internal.numerics.report;

import io.lathe.internal.report.export.Sheet;
import io.lathe.internal.util.AtomicFiles;
import io.lathe.internal.util.Json;
import io.lathe.numerics.Deviation;
import io.lathe.numerics.NumericsReport;
import io.lathe.numerics.NumericsReport.Approximation;
import io.lathe.numerics.NumericsReport.Cell;
import io.lathe.numerics.NumericsReport.Column;
import io.lathe.numerics.NumericsReport.Layer;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A comparison as files. The JSON holds the rows of each CSV file, under the file's name. */
public final class NumericsFiles {
  public static final String PAGE = "numerics.html";
  private static final int SCHEMA = 1;

  private NumericsFiles() {}

  private record Named<T>(Column column, String name, T value) {}

  private record Place(Column column, int depth, Layer layer, Cell cell) {}

  public static void write(NumericsReport report, Path folder) {
    Map<String, String> files = new LinkedHashMap<>();
    files.put("numerics.json", json(report));
    sheets(report).forEach((name, sheet) -> files.put(name + ".csv", sheet.csv()));
    files.put(PAGE, NumericsPage.of(report));
    files.forEach((name, text) -> AtomicFiles.writeString(folder.resolve(name), text));
  }

  public static String json(NumericsReport report) {
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("schema", SCHEMA);
    json.put("model", report.model());
    json.put("reference", report.reference().toString());
    json.put("inputs", report.inputs());
    json.put("samples", report.samples());
    json.put("warnings", new Findings(report).warnings());
    json.put("notes", report.notes());
    json.put("graph", report.layers());
    sheets(report).forEach((name, sheet) -> json.put(name, sheet.records()));
    return Json.write(json);
  }

  private static Map<String, Sheet<?>> sheets(NumericsReport report) {
    Map<String, Sheet<?>> sheets = new LinkedHashMap<>();
    sheets.put(
        "modes",
        new Sheet<>(report.columns().stream())
            .column("mode", column -> column.mode().toString())
            .column("ms", Column::millis)
            .column("simulated", column -> column.mode().simulated())
            .column("weight_bytes", Column::weightBytes)
            .column("peak_bytes", Column::peakBytes));
    sheets.put(
        "outputs",
        errors(named(report, "output", Column::outputs), "", Named::value)
            .column("non_finite", row -> row.value().nonFinite()));
    sheets.put("layers", layers(report));
    Sheet<Approximation> approximations =
        new Sheet<>(report.approximations().stream())
            .column("op", Approximation::op)
            .column("layers", Approximation::layers)
            .column("exact_ms", Approximation::exactMillis)
            .column("simulated_approximate_ms", Approximation::approximateMillis);
    sheets.put("approximations", errors(approximations, "", Approximation::error));
    sheets.put(
        "accuracy",
        named(report, "measure", Column::accuracy).column("value", row -> finite(row.value())));
    return sheets;
  }

  private static Sheet<Place> layers(NumericsReport report) {
    List<Layer> layers = report.layers();
    Sheet<Place> sheet =
        new Sheet<>(
                report.columns().stream()
                    .flatMap(
                        column ->
                            IntStream.range(0, layers.size())
                                .boxed()
                                .flatMap(
                                    i ->
                                        Findings.cell(column, layers.get(i))
                                            .map(
                                                cell ->
                                                    new Place(column, i + 1, layers.get(i), cell))
                                            .stream())))
            .column("mode", place -> place.column().mode().toString())
            .column("depth", Place::depth)
            .column("layer", place -> place.layer().name())
            .column("op", place -> place.layer().op());
    for (ErrorKind kind : ErrorKind.values()) {
      errors(sheet, kind + "_", place -> kind.of(place.cell()));
    }
    return sheet
        .column("overflows", place -> place.cell().overflows())
        .column("ms", place -> place.cell().millis())
        .column("simulated", place -> ModeTables.layersAreSimulated(place.column().mode()))
        .column("live_bytes", place -> place.cell().liveBytes());
  }

  private static <T> Sheet<Named<T>> named(
      NumericsReport report, String heading, Function<Column, Map<String, T>> figures) {
    return new Sheet<>(
            report.columns().stream()
                .flatMap(
                    column ->
                        figures.apply(column).entrySet().stream()
                            .map(each -> new Named<>(column, each.getKey(), each.getValue()))))
        .column("mode", row -> row.column().mode().toString())
        .column(heading, Named::name);
  }

  private static <T> Sheet<T> errors(Sheet<T> sheet, String prefix, Function<T, Deviation> error) {
    for (ErrorMeasure measure : ErrorMeasure.values()) {
      sheet.column(prefix + measure.key, row -> finite(measure.of(error.apply(row))));
    }
    return sheet;
  }

  /** JSON has neither infinity, for which the largest double stands, nor NaN. */
  private static @Nullable Double finite(double value) {
    return Double.isNaN(value) ? null : Math.clamp(value, -Double.MAX_VALUE, Double.MAX_VALUE);
  }
}
