package io.lathe.internal.numerics.report;

import io.lathe.internal.text.Table;
import io.lathe.numerics.NumericsReport;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A comparison for the terminal. It ends with the warnings, where a reader's eye rests. */
public final class NumericsText {
  static final String APPROXIMATIONS = "Approximate against exact functions, unrounded";

  private NumericsText() {}

  public static String of(NumericsReport report) {
    return of(report, Measure.SQNR, false);
  }

  /** Returns the tables, with every layer or with only those that stand out. */
  public static String of(NumericsReport report, Measure measure, boolean allLayers) {
    Findings findings = new Findings(report);
    ModeTables tables = new ModeTables(report);
    Table layers = allLayers ? tables.allLayers(measure) : tables.worstLayers(measure);
    return Stream.of(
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
            findings.warnings().stream()
                .map(warning -> Table.paragraph("Warning: " + warning))
                .collect(Collectors.joining()))
        .filter(part -> !part.isEmpty())
        .collect(Collectors.joining("\n"));
  }

  private static String part(String title, Table table, String legend) {
    return table.isEmpty()
        ? ""
        : Table.paragraph(title)
            + table.toText()
            + (legend.isEmpty() ? "" : Table.paragraph(legend));
  }
}
