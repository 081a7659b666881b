package io.lathe.internal.select;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assumptions.assumeThat;

import io.lathe.internal.measure.HeatRatios;
import io.lathe.internal.report.ConfirmationRun.Duel;
import io.lathe.internal.report.ConfirmationRun.Freshness;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.page.TextReport;
import io.lathe.plan.Device;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The heats, with providers in this process. */
class ConfirmationTest {
  private final Bench bench = new Bench();
  private final List<Bench.Simulated> copies = new ArrayList<>();

  /** Makes the copies of a plan take so many times as long as it does, in turn. */
  private void reopens(Bench.Simulated plan, double... factors) {
    int[] opened = {0};
    plan.reopened =
        () -> {
          copies.add(plan.copy(factors[opened[0]++ % factors.length]));
          return copies.getLast();
        };
  }

  private static Duel duel(Report report) {
    return report.confirmationRun().duels().getFirst();
  }

  @Test
  void luckThatLastsAsLongAsThePlanThatWasBuiltDoesNotWin() {
    reopens(bench.baseline("stock", 14), 10 / 14.0);
    reopens(bench.add("twin", 10), 1);
    Report report = bench.run();
    assertThat(Track.row(report, "twin").speedups().mean().lowerBound()).isGreaterThan(1.39);
    assertThat(report.selected()).isEqualTo("stock");
    assertThat(duel(report).heats()).hasSize(HeatRatios.FEWEST);
  }

  @Test
  void aClearGainTakesTheFewestHeatsAndLeavesNoCopyOpen() {
    reopens(bench.baseline("stock", 10), 1.02, 0.98, 1);
    Bench.Simulated ours = bench.add("ours", 5);
    reopens(ours, 1);
    Report report = bench.run();
    assertThat(report.reason()).contains("ours was 1.99x", "3 heats of freshly opened plans");
    assertThat(copies).hasSize(2 * HeatRatios.FEWEST).allMatch(copy -> copy.closed);
    assertThat(ours.closed).isFalse();
  }

  @ParameterizedTest
  @CsvSource({"0.05,ours", "0.2,stock"})
  void noiseLengthensTheRaceOrKeepsTheBaseline(double luck, String winner) {
    reopens(bench.baseline("stock", 11), 1 + luck, 1 - luck, 1);
    bench.add("ours", 10);
    Report report = bench.run();
    assertThat(report.selected()).isEqualTo(winner);
    assertThat(duel(report).heats()).hasSizeGreaterThan(HeatRatios.FEWEST);
  }

  @ParameterizedTest
  @CsvSource({"CUDA,10,4", "CPU,10,10", "CPU,0.01,3"})
  void theTimeToOpenPlansCountsTowardsTheLimit(Device device, double millis, int heats) {
    bench.device = device;
    Bench.Simulated stock = bench.baseline("stock", 1.1 * millis);
    stock.reopened =
        () -> {
          bench.spend(5000);
          copies.add(stock.copy(copies.size() % 2 == 0 ? 1.08 : 0.9));
          return copies.getLast();
        };
    bench.add("ours", millis);
    assertThat(duel(bench.run()).heats()).hasSize(heats);
  }

  @Test
  void aPlanThatCannotBeOpenedBesideItselfRacesAsItIsWithAWarning() {
    bench.baseline("stock", 10);
    bench.add("ours", 5).reopened =
        () -> {
          throw new IllegalStateException("out of device memory");
        };
    Report report = bench.run();
    assertThat(report.selected()).isEqualTo("ours");
    assertThat(report.confirmationRun().freshness()).isEqualTo(Freshness.NONE);
    assertThat(report.warnings())
        .singleElement()
        .asString()
        .contains("ours raced without fresh starts", "out of device memory");
  }

  @Test
  void aCopyThatFailsWhileItIsTimedCostsThePlanItsRow() {
    bench.baseline("stock", 10);
    Bench.Simulated ours = bench.add("ours", 5);
    Bench.Simulated copy = ours.copy(1);
    int[] calls = {0};
    copy.millis = _ -> List.of(5.0).get(calls[0]++ / 50);
    ours.reopened = () -> copy;
    Report report = bench.run();
    assertThat(report.selected()).isEqualTo("stock");
    assertThat(Track.row(report, "ours").status()).isEqualTo(Report.Status.FAILED);
    assertThat(copy.closed).isTrue();
  }

  /** The baseline takes 2 ms in one call of five, and 6 ms in the others. */
  @ParameterizedTest
  @CsvSource({"true,3,stock", "true,2,stock", "true,1.8,ours", "false,3,ours"})
  void onABusyMachineTheFastestCallsMustGainToo(boolean busy, double millis, String winner) {
    bench.busy = busy;
    int[] calls = {0};
    bench.baseline("stock", 0).millis = _ -> calls[0]++ % 5 == 0 ? 2 : 6;
    bench.add("ours", millis);
    Report report = bench.run();
    assertThat(report.selected()).isEqualTo(winner);
    assertThat(duel(report).speedup().lowerBound()).isGreaterThan(1.2);
    assertThat(report.reason().contains("the machine was busy")).isEqualTo(winner.equals("stock"));
    assertThat(TextReport.of(report).replaceAll("\\s+", " ").contains("the fastest calls had to"))
        .isEqualTo(busy);
  }

  /** Every call is long, so the load slows the fastest as much as the others. */
  @ParameterizedTest
  @CsvSource({"true,1,100,stock", "true,1,50,ours", "true,2,100,ours", "false,1,100,ours"})
  void onABusyMachineFewerThreadsMustGainMoreThanLoadExplains(
      boolean busy, int threads, double millis, String winner) {
    assumeThat(Runtime.getRuntime().availableProcessors()).isGreaterThan(1);
    bench.busy = busy;
    bench.baseline("stock", 150).threads = 2;
    bench.add("ours", millis).threads = threads;
    assertThat(bench.run().selected()).isEqualTo(winner);
  }
}
