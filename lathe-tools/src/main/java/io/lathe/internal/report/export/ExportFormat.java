package io.lathe.internal.report.export;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lathe.internal.report.Report;
import io.lathe.internal.report.ReportFile;
import io.lathe.internal.report.chart.Png;
import io.lathe.internal.report.page.Charts;
import io.lathe.internal.report.page.HtmlReport;
import io.lathe.internal.util.Json;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A kind of export, and the files that it consists of. */
public enum ExportFormat {
  CSV,
  JSON,
  LATEX,
  PARAGRAPH,
  PNG,
  HTML;

  /** Returns the files' contents by name. No name comes from the report. */
  Map<String, byte[]> render(ReportFile source) {
    Report report = source.report();
    Map<String, byte[]> files = new LinkedHashMap<>();
    switch (this) {
      case CSV ->
          new Sheets(report)
              .all()
              .forEach((name, sheet) -> files.put(name + ".csv", sheet.csv().getBytes(UTF_8)));
      case JSON -> {
        files.put("results.json", Json.write(results(report)).getBytes(UTF_8));
        files.put(ReportFile.NAME, source.bytes());
      }
      case LATEX -> {
        files.put("table.tex", Latex.tables(report).getBytes(UTF_8));
        files.put("results.tex", Latex.document(report).getBytes(UTF_8));
      }
      case PARAGRAPH -> files.put("results.txt", (Paragraph.of(report) + "\n").getBytes(UTF_8));
      case PNG -> {
        Charts charts = new Charts(report);
        files.put("latency.png", Png.of(charts.latency()));
        files.put("p99.png", Png.of(charts.p99()));
        files.put("speedup.png", Png.of(charts.speedup()));
        files.put("pass-coverage.png", Png.of(charts.passes()));
        files.put("parity.png", Png.of(charts.parity()));
      }
      case HTML -> files.put("report.html", HtmlReport.of(report).getBytes(UTF_8));
    }
    return files;
  }

  private static Map<String, @Nullable Object> results(Report report) {
    Map<String, @Nullable Object> results = new LinkedHashMap<>();
    results.put("model", report.model());
    results.put("selected", report.selected());
    results.put("baseline", report.baseline());
    results.put("objective", report.policy().objective());
    results.put("reason", report.reason());
    Map<String, Sheet<?>> sheets = new Sheets(report).all();
    sheets.remove("samples");
    sheets.forEach((name, sheet) -> results.put(name, sheet.records()));
    return results;
  }

  @Override
  public String toString() {
    return Report.label(this);
  }
}
