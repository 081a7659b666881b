package io.lathe.internal.numerics.report;

import io.lathe.internal.text.Table;
import io.lathe.numerics.NumericsReport;

/** A comparison for the terminal. It ends with the warnings, where a reader's eye rests. */
public final class NumericsText {
  static final String APPROXIMATIONS = "Approximate against exact functions, unrounded";

  private NumericsText() {}

  public static String of(NumericsReport report) {
    return of(report, ErrorMeasure.SQNR, false);
  }

  /** Returns the tables, with every layer or with only those that stand out. */
  public static String of(NumericsReport report, ErrorMeasure measure, boolean allLayers) {
    Findings findings = new Findings(report);
    ModeTables tables = new ModeTables(report);
    Table layers = allLayers ? tables.allLayers(measure) : tables.worstLayers(measure);
    return Table.blocks(
        Table.paragraph(report.model() + ": " + findings.subject()),
        part("Error at the outputs", tables.outputs(), ""),
        part(
            "Error of %s: %s"
                .formatted(allLayers ? "each layer" : "the worst layers", measure.title),
            layers,
            Findings.KINDS),
        part(
            "Values that overflow" + (allLayers ? "" : ", in the first layers that have any"),
            tables.overflows(allLayers),
            ""),
        allLayers ? part("Time of each layer, in ms", tables.layerTimes(), "") : "",
        part("Run time and memory", tables.times(), Findings.TIMES),
        part(APPROXIMATIONS, tables.approximations(), ""),
        part(findings.accuracy(), tables.accuracy(), ""),
        Table.paragraphs(findings.warnings().stream().map(warning -> "Warning: " + warning)));
  }

  private static String part(String title, Table table, String legend) {
    return table.isEmpty()
        ? ""
        : Table.paragraph(title)
            + table.toText()
            + (legend.isEmpty() ? "" : Table.paragraph(legend));
  }
}
