package io.lathe;

import io.lathe.internal.report.ReportFile;
import io.lathe.internal.report.ReportSchema;
import io.lathe.internal.report.compare.Metric;
import io.lathe.internal.report.compare.RegressionGate;
import io.lathe.internal.report.compare.ReportComparison;
import io.lathe.internal.report.export.Export;
import io.lathe.internal.report.export.ExportFormat;
import io.lathe.internal.report.page.TextReport;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;

/**
 * A {@code report.json} of this or any earlier version of Lathe. Each method that meets a fault in
 * a file throws {@link io.lathe.error.BadInputException}, naming it.
 */
public final class SavedReport {
  private final ReportFile file;

  private SavedReport(ReportFile file) {
    this.file = file;
  }

  /** Reads a report's file, or the report in a bundle's folder. */
  public static SavedReport read(Path fileOrBundle) {
    return new SavedReport(ReportFile.read(fileOrBundle));
  }

  /** Returns the JSON Schema that reports follow. */
  public static String schema() {
    return ReportSchema.text();
  }

  /** Returns the report's JSON. */
  public String json() {
    return file.json();
  }

  /**
   * Says how the selected plan is significantly slower, in the mean, than an earlier report's. The
   * reports must be of the same hardware and cases.
   *
   * @param threshold the share by which the time may grow, as in 0.05
   * @return nothing if there is no significant regression
   */
  public Optional<String> regressionFrom(SavedReport earlier, double threshold) {
    ReportComparison comparison =
        new RegressionGate(Metric.MEAN, threshold, false)
            .compare(earlier.file.report(), file.report());
    return comparison.regression() ? Optional.of(comparison.toText()) : Optional.empty();
  }

  /**
   * Writes every table, figure and text that {@code lathe report --export} does. It replaces no
   * file but those of an earlier export. The figures need the {@code java.desktop} module and a
   * font.
   *
   * @return the files
   */
  public List<Path> export(Path folder) {
    return Export.write(file, EnumSet.allOf(ExportFormat.class), folder, false).files().stream()
        .map(folder::resolve)
        .toList();
  }

  /** Returns the report as {@code lathe report} prints it. */
  @Override
  public String toString() {
    return TextReport.whole(file.report());
  }
}
