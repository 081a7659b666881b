package io.lathe.internal.worker;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.Decision;
import io.lathe.Workload;
import io.lathe.internal.demo.DemoModel;
import io.lathe.internal.report.ConfirmationRun.Duel;
import io.lathe.internal.report.Evidence;
import io.lathe.internal.report.Report;
import io.lathe.internal.testing.CpuLoad;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import io.lathe.internal.util.Json;
import io.lathe.plan.Device;
import io.lathe.tensor.Shape;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * How often real races err. Workers race the same plan on the demo model, so any winner but the
 * baseline is false; in other races all plans but one are slowed by a tenth, and that one should
 * win. It takes minutes and measures the machine, so it runs only when named. docs/performance.md
 * has its options.
 */
class EqualPlansRun {
  private static final int EQUAL_RACES = Integer.getInteger("lathe.races", 30);
  private static final int PLANTED_RACES = Integer.getInteger("lathe.gains", 10);
  private static final int PLANS = Integer.getInteger("lathe.plans", 2);
  private static final String MACHINES = System.getProperty("lathe.machines", "idle,loaded");
  private static final double GAIN = 1.1;

  /** Only a loaded machine gets load from here; a shared one has other people's. */
  private enum Machine {
    IDLE,
    LOADED,
    SHARED
  }

  private record Series(Machine machine, double gain, List<Report> reports, double seconds) {
    /** Returns how often the plan with the gain won, or with none any challenger. */
    long wins() {
      return reports.stream()
          .filter(each -> gain == 1 ? !each.selected().equals("A") : each.selected().equals("B"))
          .count();
    }
  }

  @TempDir Path temp;

  @Test
  void falseWinnersAreRareAndATrueGainIsFound() throws IOException {
    List<Machine> machines =
        Stream.of(MACHINES.toUpperCase(Locale.ROOT).split(",")).map(Machine::valueOf).toList();
    assertThat(PLANS).as("lathe.plans").isBetween(2, twins().size());
    List<Series> equal = new ArrayList<>();
    List<Series> planted = new ArrayList<>();
    for (Machine machine : machines) {
      try (var _ = machine == Machine.LOADED ? CpuLoad.inBursts() : null) {
        equal.add(series(machine, 1, EQUAL_RACES));
        planted.add(series(machine, GAIN, PLANTED_RACES));
      }
    }
    System.out.print(table(Stream.concat(equal.stream(), planted.stream()).toList()).toText());

    assertThat(equal.stream().mapToLong(Series::wins).sum())
        .as("false winners")
        .isLessThanOrEqualTo(Math.ceilDiv(machines.size() * EQUAL_RACES, 30));
    // Load may keep the baseline.
    planted.stream()
        .filter(each -> each.machine() == Machine.IDLE)
        .forEach(
            each ->
                assertThat(each.wins())
                    .as("gains found")
                    .isGreaterThanOrEqualTo(PLANTED_RACES * 4 / 5));
  }

  private Series series(Machine machine, double gain, int races) throws IOException {
    ProviderFixture field = new ProviderFixture(temp);
    field.builder.device(Device.CPU);
    for (Twin twin : twins().subList(0, PLANS)) {
      field.add(twin, "stretch=" + (twin instanceof Twin.B ? 1 : gain));
    }
    Workload workload = Workload.ofShapes(Map.of("image", Shape.of(1, 3, 128, 128)));
    List<Report> reports = new ArrayList<>();
    long start = System.nanoTime();
    while (reports.size() < races) {
      try (Decision decision = field.optimize(DemoModel.create(), workload)) {
        Report report =
            Json.parse(decision.reportJson().getBytes(StandardCharsets.UTF_8), Report.class);
        assertThat(report.candidates()).allMatch(row -> row.status() == Report.Status.VALID);
        reports.add(report);
        System.err.printf(
            "%s, gain %s, race %s of %s, %.0f s: %s%n",
            Report.label(machine),
            gain,
            reports.size(),
            races,
            report.totalSeconds(),
            report.reason());
      }
    }
    return new Series(machine, gain, reports, (System.nanoTime() - start) / 1e9);
  }

  private static Table table(List<Series> all) {
    Table table =
        new Table(
            "machine",
            "gain",
            ">races",
            ">confirmations",
            ">busy",
            ">heats",
            ">false winners",
            ">gains found",
            ">baseline ms",
            ">seconds");
    for (Series each : all.stream().filter(series -> !series.reports().isEmpty()).toList()) {
      List<Duel> duels =
          each.reports().stream().flatMap(report -> new Evidence(report).duels().stream()).toList();
      var means =
          each.reports().stream()
              .mapToDouble(report -> report.candidates().getFirst().latencyMs().mean())
              .summaryStatistics();
      table.add(
          Report.label(each.machine()),
          each.gain() == 1 ? "none" : Numbers.ratio(each.gain()),
          Numbers.count(each.reports().size()),
          Numbers.count(duels.size()),
          Numbers.count(duels.stream().filter(duel -> duel.fastestCalls() != null).count()),
          Numbers.count(duels.stream().mapToInt(duel -> duel.heats().size()).sum()),
          each.gain() == 1 ? Numbers.count(each.wins()) : Numbers.NONE,
          each.gain() == 1 ? Numbers.NONE : Numbers.count(each.wins()),
          Numbers.number("%.1f-", means.getMin()) + Numbers.number("%.1f", means.getMax()),
          Numbers.number("%.0f", each.seconds()));
    }
    return table;
  }

  private static List<Twin> twins() {
    return List.of(
        new Twin.A(),
        new Twin.B(),
        new Twin.C(),
        new Twin.D(),
        new Twin.E(),
        new Twin.F(),
        new Twin.G(),
        new Twin.H());
  }
}
