package io.lathe.internal.numerics.report;

import io.lathe.internal.report.page.PlainPage;
import io.lathe.internal.report.page.Section;
import io.lathe.numerics.NumericsReport;
import io.lathe.numerics.NumericsReport.Column;
import java.util.List;

/** A comparison as one page. */
final class NumericsPage {
  private NumericsPage() {}

  static String of(NumericsReport report) {
    Findings findings = new Findings(report);
    ModeTables tables = new ModeTables(report);
    Section time =
        new Section("Time")
            .table("Run time and memory", tables.times())
            .text(Findings.TIMES)
            .table(NumericsText.APPROXIMATIONS, tables.approximations())
            .fold("Time of each layer, in ms", tables.layerTimes())
            .fold("Activations alive during each layer, in MiB", tables.layerMemory());
    List<Section> sections =
        List.of(
            error(report, findings, tables),
            time,
            new Section("Accuracy").table(findings.accuracy(), tables.accuracy()),
            new Section("Notes").text(report.notes()).orElse("Nothing had to be assumed."));
    return new PlainPage(
            "Lathe's numerics",
            report.model(),
            List.of(findings.subject()),
            findings.warnings(),
            sections)
        .html();
  }

  private static Section error(NumericsReport report, Findings findings, ModeTables tables) {
    Section section = new Section("Error").table("Error at the outputs", tables.outputs());
    if (report.layers().isEmpty()) {
      return section;
    }
    DepthCharts charts = new DepthCharts(report);
    section.chart(charts.cumulative());
    for (Column column : findings.lossy()) {
      section.fold(
          new Section("Own and cumulative error in " + column.mode()).chart(charts.of(column)));
    }
    section
        .table("Values that overflow", tables.overflows(true))
        .table(
            "Error of the worst layers: " + ErrorMeasure.SQNR.title,
            tables.worstLayers(ErrorMeasure.SQNR))
        .text(Findings.KINDS);
    for (ErrorMeasure measure : ErrorMeasure.values()) {
      section.fold("Error of each layer: " + measure.title, tables.allLayers(measure));
    }
    return section;
  }
}
