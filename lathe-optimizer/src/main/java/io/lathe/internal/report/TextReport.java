package io.lathe.internal.report;

import java.util.stream.Collectors;

/** A report for the terminal. It ends with the verdict, which is where a reader's eye rests. */
public final class TextReport {
  private static final int BOTTLENECKS = 5;

  private TextReport() {}

  public static String of(Report report) {
    StringBuilder text = new StringBuilder();
    if (!report.profile().entries().isEmpty()) {
      text.append(line("Bottlenecks: " + report.profile().method()))
          .append(Tables.operators(report.profile(), BOTTLENECKS).toText())
          .append('\n');
    }
    String hits =
        report.rewrites().hits().entrySet().stream()
            .map(hit -> hit.getKey() + " " + hit.getValue())
            .collect(Collectors.joining(", "));
    text.append(
            line(
                "Rewrites: "
                    + (hits.isEmpty() ? "none" : nodes(report.rewrites()) + " (" + hits + ")")))
        .append('\n');
    String about = String.join(" ", Tables.aboutWorkload(report));
    if (!about.isEmpty()) {
      text.append(line(about));
    }
    Table cases = Tables.cases(report);
    if (!cases.rows().isEmpty()) {
      text.append(cases.toText()).append('\n');
    }
    text.append(Tables.candidates(report).toText());
    Tables.reasons(report).forEach(reason -> text.append(line("  " + reason)));
    return text.append('\n')
        .append(line("Selected " + report.selected() + ". " + report.reason()))
        .toString();
  }

  /** Returns what the rewrites did and declined. */
  public static String of(Report.Rewrites rewrites) {
    StringBuilder text = new StringBuilder();
    for (Table table : new Table[] {Tables.hits(rewrites), Tables.declined(rewrites)}) {
      if (!table.rows().isEmpty()) {
        text.append(table.toText()).append('\n');
      }
    }
    return text.append(line(nodes(rewrites) + ".")).toString();
  }

  static String nodes(Report.Rewrites rewrites) {
    if (rewrites.hits().isEmpty()) {
      return "No rule applied";
    }
    return rewrites.nodesBefore() + " nodes became " + rewrites.nodesAfter();
  }

  private static String line(String text) {
    return Table.printable(text.strip().replaceAll("\\s*\n\\s*", " ")) + "\n";
  }
}
