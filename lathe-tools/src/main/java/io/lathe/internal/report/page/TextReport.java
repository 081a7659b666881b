package io.lathe.internal.report.page;

import io.lathe.internal.report.ConfirmationRun;
import io.lathe.internal.report.Evidence;
import io.lathe.internal.report.Report;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A report for the terminal. It opens with what its result holds for, and ends with the verdict,
 * which is where a reader's eye rests.
 */
public final class TextReport {
  private static final int BOTTLENECKS = 5;

  private final List<String> parts = new ArrayList<>();

  private TextReport() {}

  /** Returns what {@code optimize} prints, which has given the warnings and notes already. */
  public static String of(Report report) {
    return new TextReport()
        .add(lines(GainScope.of(report).stream()))
        .graph(report)
        .times(report)
        .add(lines(Prose.reasonsThatMatter(report).stream()))
        .verdict(report)
        .toString();
  }

  /** Returns a saved report, with all that its reader did not see while it was made. */
  public static String whole(Report report) {
    return new TextReport()
        .add(
            lines(
                Stream.of(
                    "Report on %s, decided in %s s."
                        .formatted(report.model(), Numbers.seconds(report.totalSeconds())))))
        .add(lines(GainScope.of(report).stream()))
        .add(text(Details.facts("environment", report.environment())))
        .add(text(Details.policy(report)))
        .add(text(Details.workload(report)))
        .add(lines(report.notes().stream().map(note -> "Note: " + note)))
        .graph(report)
        .add(text(Details.declined(report.rewrites())))
        .add(text(Details.parity(report)))
        .add(text(new ReportTables(report).latency()))
        .times(report)
        .add(lines(Prose.reasons(report).stream()))
        .add(lines(report.warnings().stream().map(warning -> "Warning: " + warning)))
        .verdict(report)
        .toString();
  }

  /** Returns what the rewrites did and declined. */
  public static String of(Report.Rewrites rewrites) {
    return new TextReport()
        .add(text(Details.hits(rewrites)))
        .add(text(Details.declined(rewrites)))
        .add(Table.paragraph(Prose.nodes(rewrites) + "."))
        .toString();
  }

  private TextReport graph(Report report) {
    if (!report.profile().entries().isEmpty()) {
      add(
          Table.paragraph("Bottlenecks: " + report.profile().method())
              + text(Details.operators(report.profile(), BOTTLENECKS)));
    }
    Report.Rewrites rewrites = report.rewrites();
    String hits =
        rewrites.hits().entrySet().stream()
            .map(hit -> hit.getKey() + " " + hit.getValue())
            .collect(Collectors.joining(", "));
    return add(
        Table.paragraph(
            "Rewrites: "
                + (hits.isEmpty() ? "none" : Prose.nodes(rewrites) + " (" + hits + ")")
                + (rewrites.declined().isEmpty()
                    ? ""
                    : "; " + rewrites.declined().size() + " declined")));
  }

  private TextReport times(Report report) {
    ReportTables tables = new ReportTables(report);
    Table cases = tables.cases();
    add(
        lines(Stream.of(Prose.workload(report), cases.isEmpty() ? "" : tables.aboutCases() + ":"))
            + text(cases));
    add(text(tables.brief()));
    String byObjective =
        report.policy().objective().equals("mean") || report.baseline() == null
            ? ""
            : "Speed-ups compare " + Prose.objective(report) + ".";
    return add(text(tables.candidates())
            + lines(Stream.of(byObjective, Prose.fewCalls(report)))
            + lines(Prose.routes(report).stream())
            + lines(Prose.stoppedEarly(report).stream()))
        .add(lines(Stream.concat(Prose.lossyRule(report).stream(), Prose.losses(report))));
  }

  private TextReport verdict(Report report) {
    // The top has scrolled away by now, and a gain should not be read without its scope.
    boolean gained = new Evidence(report).duels().stream().anyMatch(ConfirmationRun.Duel::won);
    return add(lines(Prose.confirmation(report).stream())
            + lines(GainScope.of(report).filter(_ -> gained).stream())
            + lines(Prose.cacheHit(report).stream()))
        .add(Table.paragraph(Prose.verdict(report) + ". " + Prose.reason(report)));
  }

  private TextReport add(String part) {
    if (!part.isEmpty()) {
      parts.add(part);
    }
    return this;
  }

  @Override
  public String toString() {
    return String.join("\n", parts);
  }

  private static String text(Table table) {
    return table.isEmpty() ? "" : table.toText();
  }

  private static String lines(Stream<String> paragraphs) {
    return paragraphs
        .filter(text -> !text.isEmpty())
        .map(Table::paragraph)
        .collect(Collectors.joining());
  }
}
