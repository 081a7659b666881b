package io.lathe.internal.report.page;

import io.lathe.internal.markup.Markup;
import io.lathe.internal.measure.Speedup;
import io.lathe.internal.report.Evidence;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.Revalidation;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import java.util.ArrayList;
import java.util.List;

/** A report as one page that needs no other file and no script. The template escapes all text. */
public final class HtmlReport {
  private static final int OPEN_DECLINES = 12;

  private final Report report;
  private final Evidence evidence;
  private final ReportTables tables;
  private final Charts charts;

  /** One of the figures under the verdict. */
  record Tile(String name, String value, String detail) {}

  record Page(
      Report report,
      String verdict,
      String reason,
      List<String> scope,
      boolean decided,
      String origin,
      List<String> cacheHit,
      List<Tile> tiles,
      List<Section> sections) {}

  private HtmlReport(Report report) {
    this.report = report;
    this.evidence = new Evidence(report);
    this.tables = new ReportTables(report);
    this.charts = new Charts(report);
  }

  public static String of(Report report) {
    return Markup.fill(HtmlReport.class, "report.mustache", new HtmlReport(report).page());
  }

  private Page page() {
    return new Page(
        report,
        Sentences.verdict(report),
        Sentences.reason(report),
        GainScope.of(report).stream().toList(),
        report.selected() != null,
        "Measured on %s at %s."
            .formatted(
                Sentences.machine(report),
                report.environment().getOrDefault("time", "an unknown time")),
        Sentences.cacheHit(report).stream().toList(),
        evidence.timed(report.selected()).map(this::tiles).orElse(List.of()),
        List.of(
            candidates(),
            latency(),
            breakEven(),
            parity(),
            bottlenecks(),
            rewrites(),
            placements(),
            configuration(),
            new Section("Failures")
                .table("Why candidates are out", DetailTables.failures(report))
                .orElse("Every candidate is valid."),
            new Section("Environment")
                .table("Hardware and versions", Table.of("fact", report.environment()))
                .text("The decision took " + Numbers.seconds(report.totalSeconds()) + " s.")));
  }

  private List<Tile> tiles(Evidence.Timed winner) {
    Report.Row row = winner.row();
    List<Tile> tiles = new ArrayList<>();
    Speedup confirmed = evidence.confirmed().orElse(null);
    Speedup speedup = confirmed != null ? confirmed : evidence.speedup(row);
    if (speedup != null) {
      tiles.add(
          new Tile(
              confirmed != null ? "Confirmed speed-up" : "Speed-up",
              Numbers.ratio(speedup.ratio()),
              Sentences.confidence(speedup)));
    }
    tiles.add(
        new Tile(
            "Mean latency",
            Numbers.millis(winner.latency().mean()) + " ms",
            row.meanBoundsMs() == null
                ? ""
                : "95% confidence interval " + Numbers.bounds(row.meanBoundsMs())));
    String median = Numbers.millis(winner.latency().p50()) + " ms";
    String timed = Numbers.count(Evidence.calls(row), "call");
    tiles.add(
        evidence
            .p99(row)
            .map(
                p99 ->
                    new Tile(
                        "P99 latency",
                        Numbers.millis(p99) + " ms",
                        "of " + timed + "; median " + median))
            .orElse(new Tile("Median latency", median, "of " + timed + ", too few for a P99")));
    Double limit = evidence.l2Limit(row);
    tiles.add(
        new Tile(
            "Largest error",
            Numbers.error(Evidence.worstL2(row.parity())),
            "relative L2 in "
                + Numbers.count(row.parity().size(), "checked call")
                + (limit == null ? "" : "; limit " + Numbers.error(limit))));
    Long calls = row.breakEvenCalls();
    if (calls != null) {
      tiles.add(
          new Tile(
              "Break-even",
              calls == 0 ? "at once" : Numbers.count(calls, "call"),
              "with " + Numbers.seconds(row.buildSeconds()) + " s of set-up"));
    }
    return tiles;
  }

  private Section candidates() {
    return new Section("Candidates")
        .chart(charts.speedup())
        .table(
            "All candidates; speed-ups compare " + Sentences.objective(report), tables.candidates())
        .text(Sentences.confirmation(report))
        .text(Sentences.routes(report))
        .text(Sentences.stoppedEarly(report).orElse(""))
        .fold(
            new Section("The confirmation run")
                .table("The finalists' fresh times, in ms", tables.finalists()));
  }

  private Section latency() {
    Section section =
        new Section("Latency")
            .chart(charts.latency())
            .table("Time of a call, in ms", tables.latency())
            .text(Sentences.fewCalls(report))
            .table(tables.aboutCases(), tables.cases());
    if (report.workload().size() > 1 && !evidence.timed().isEmpty()) {
      for (Report.Traffic each : report.workload()) {
        String name = each.name();
        section.fold(
            new Section("Case " + name + " (" + Numbers.percent(evidence.share(name)) + ")")
                .chart(charts.latency(name))
                .table("Time of a call in " + name + ", in ms", tables.latency(name)));
      }
    }
    return section;
  }

  private Section breakEven() {
    Section section = new Section("Break-even");
    charts.breakEven().ifPresent(section::chart);
    return section
        .orElse("A curve needs the times of the baseline and of another plan.")
        .table("Costs", tables.costs())
        .table("Memory", tables.memory());
  }

  private Section parity() {
    Section section =
        new Section("Parity")
            .text(Sentences.parityRule(report))
            .chart(charts.parity())
            .table("The worst of each candidate's checks", DetailTables.parity(report));
    for (Report.Row row : report.candidates()) {
      section.fold("Every check of " + row.name(), DetailTables.checks(row.parity()));
    }
    Revalidation again = report.revalidation();
    return again == null
        ? section
        : section.fold("The fresh checks of the cached plan", DetailTables.checks(again.parity()));
  }

  private Section bottlenecks() {
    return new Section("Bottlenecks")
        .chart(charts.bottlenecks())
        .fold("Time of each operator", DetailTables.operators(report.profile(), Integer.MAX_VALUE))
        .fold("Time of each node", DetailTables.nodes(report.profile()))
        .orElse("The model was not profiled.");
  }

  private Section rewrites() {
    Section section = new Section("Rewrites").chart(charts.passes());
    Table declined = DetailTables.declined(report.rewrites());
    String title = "Rewrites that were declined, and why";
    return report.rewrites().declined().size() > OPEN_DECLINES
        ? section.fold(title, declined)
        : section.table(title, declined);
  }

  private Section placements() {
    Section section =
        new Section("Placements").table("Where the nodes run", DetailTables.devices(report));
    for (Report.Row row : report.candidates()) {
      section.fold("Steps of " + row.name(), DetailTables.placements(row));
    }
    return section.orElse("No candidate says where its nodes run.");
  }

  private Section configuration() {
    Section section =
        new Section("Configuration")
            .table("Policy", DetailTables.policy(report))
            .table("Cases", DetailTables.workload(report))
            .text(Sentences.workload(report));
    Section notes = new Section("Assumptions and fallbacks (" + report.notes().size() + ")");
    section.fold(notes.text(report.notes()));
    for (Report.Row row : report.candidates()) {
      section.fold("Settings of " + row.name(), Table.of("setting", row.configuration()));
    }
    return section;
  }
}
