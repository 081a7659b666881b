package io.lathe.internal.report.page;

import static io.lathe.internal.text.Table.blocks;
import static io.lathe.internal.text.Table.paragraph;
import static io.lathe.internal.text.Table.paragraphs;

import io.lathe.internal.report.ConfirmationRun;
import io.lathe.internal.report.Evidence;
import io.lathe.internal.report.Report;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A report for the terminal. It opens with what its result holds for, and ends with the verdict,
 * which is where a reader's eye rests.
 */
public final class TextReport {
  private static final int BOTTLENECKS = 5;

  private TextReport() {}

  /** Returns what {@code optimize} prints, which has given the warnings and notes already. */
  public static String of(Report report) {
    return blocks(
        paragraphs(GainScope.of(report).stream()),
        graph(report),
        times(report),
        paragraphs(Sentences.reasonsThatMatter(report).stream()),
        verdict(report));
  }

  /** Returns a saved report, with all that its reader did not see while it was made. */
  public static String whole(Report report) {
    return blocks(
        paragraph(
            "Report on %s, decided in %s s."
                .formatted(report.model(), Numbers.seconds(report.totalSeconds()))),
        paragraphs(GainScope.of(report).stream()),
        Table.of("environment", report.environment()).toTextIfAny(),
        DetailTables.policy(report).toTextIfAny(),
        DetailTables.workload(report).toTextIfAny(),
        paragraphs(report.notes().stream().map(note -> "Note: " + note)),
        graph(report),
        DetailTables.declined(report.rewrites()).toTextIfAny(),
        DetailTables.parity(report).toTextIfAny(),
        new ReportTables(report).latency().toTextIfAny(),
        times(report),
        paragraphs(Sentences.reasons(report).stream()),
        paragraphs(report.warnings().stream().map(warning -> "Warning: " + warning)),
        verdict(report));
  }

  /** Returns what the rewrites did and declined. */
  public static String of(Report.Rewrites rewrites) {
    return blocks(
        DetailTables.hits(rewrites).toTextIfAny(),
        DetailTables.declined(rewrites).toTextIfAny(),
        paragraph(Sentences.nodes(rewrites) + "."));
  }

  private static String graph(Report report) {
    Table bottlenecks = DetailTables.operators(report.profile(), BOTTLENECKS);
    Report.Rewrites rewrites = report.rewrites();
    String hits =
        rewrites.hits().entrySet().stream()
            .map(hit -> hit.getKey() + " " + hit.getValue())
            .collect(Collectors.joining(", "));
    return blocks(
        bottlenecks.isEmpty()
            ? ""
            : paragraph("Bottlenecks: " + report.profile().method()) + bottlenecks.toText(),
        paragraph(
            "Rewrites: "
                + (hits.isEmpty() ? "none" : Sentences.nodes(rewrites) + " (" + hits + ")")
                + (rewrites.declined().isEmpty()
                    ? ""
                    : "; " + rewrites.declined().size() + " declined")));
  }

  private static String times(Report report) {
    ReportTables tables = new ReportTables(report);
    Table cases = tables.cases();
    String byObjective =
        report.policy().objective().equals("mean") || report.baseline() == null
            ? ""
            : "Speed-ups compare " + Sentences.objective(report) + ".";
    return blocks(
        paragraphs(
                Stream.of(
                    Sentences.workload(report), cases.isEmpty() ? "" : tables.aboutCases() + ":"))
            + cases.toTextIfAny(),
        tables.brief().toTextIfAny(),
        tables.candidates().toTextIfAny()
            + paragraphs(Stream.of(byObjective, Sentences.fewCalls(report)))
            + paragraphs(Sentences.routes(report).stream())
            + paragraphs(Sentences.stoppedEarly(report).stream()),
        paragraphs(Stream.concat(Sentences.lossyRule(report).stream(), Sentences.losses(report))));
  }

  private static String verdict(Report report) {
    // The top has scrolled away by now, and a gain should not be read without its scope.
    boolean gained = new Evidence(report).duels().stream().anyMatch(ConfirmationRun.Duel::won);
    return blocks(
        paragraphs(Sentences.confirmation(report).stream())
            + paragraphs(GainScope.of(report).filter(_ -> gained).stream())
            + paragraphs(Sentences.cacheHit(report).stream()),
        paragraph(Sentences.verdict(report) + ". " + Sentences.reason(report)));
  }
}
