package io.lathe.internal.select;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.lathe.internal.report.Report;
import io.lathe.internal.report.Revalidation;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.internal.workload.Mix;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.ShapeRange;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The baseline takes a hundredth of a millisecond for each element, of 1 to 2,000. */
class RangedRaceTest {
  private static final int TYPICAL = 1000;

  private final Bench bench = new Bench();
  private final Bench.Simulated stock = bench.baseline("stock", 1);
  private final Bench.Simulated other = bench.add("other", 1);

  private static CaseSpec ranged(String range) {
    return new CaseSpec(range, 1, Map.of(), Map.of()).over(Map.of("x", ShapeRange.parse(range)));
  }

  @BeforeEach
  void range() {
    bench.workload = Mix.of(ranged("1..2000"));
    stock.millis = size -> size / 100.0;
  }

  @Test
  void theGainIsThatOverTheWholeRangeOnTheSameDraws() {
    other.millis = size -> 3 + size / 400.0;
    Report report = bench.run();

    assertThat(report.selected()).isEqualTo("other");
    assertThat(report.confirmation().ratio()).isCloseTo(10 / 5.5, within(0.03));
    assertThat(other.drawn).isEqualTo(stock.drawn);
    assertThat(other.drawn.stream().distinct()).hasSizeGreaterThan(100);
    assertThat(report.warnings()).isEmpty();
    assertThat(report.workload().getFirst().rangedInputs()).containsValue("float32[1..2000]");
  }

  @Test
  void aPlanThatIsFastOnlyOnTheTypicalCallLoses() {
    other.millis = size -> size == TYPICAL ? 1 : size / 90.0;
    assertThat(bench.run().selected()).isEqualTo("stock");
  }

  @Test
  void aPlanThatStallsOnEachNewShapeLoses() {
    other.millis = size -> size / 200.0;
    other.lazyMillis = 600;
    assertThat(bench.run().selected()).isEqualTo("stock");
  }

  @Test
  void aCachedPlanIsProbedOnTheDrawsThatItWasTimedOn() {
    other.millis = size -> 1 + size / 400.0;
    Report stored = bench.run();
    other.millis = size -> size == TYPICAL ? 1 : 3 * (1 + size / 400.0);
    other.closed = false;
    Revalidation check =
        bench
            .pipeline()
            .revalidate(Bench.MODEL, Bench.MODEL, bench.workload, stored, _ -> other)
            .check();

    assertThat(check.slowdown()).isCloseTo(3, within(1e-9));
  }

  @Test
  void onABusyMachineTheSmallestCallDoesNotDecide() {
    bench.busy = true;
    other.millis = size -> 3 + size / 400.0;
    assertThat(bench.run().selected()).isEqualTo("other");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 261, 741, 2000})
  void aPlanThatIsWrongAtAnEndOrAnOddSizeIsRejected(int size) {
    other.answer = x -> x.shape().size() == size ? Tensor.zeros(x.dataType(), x.shape()) : x.copy();
    Report.Row row = Track.row(bench.run(), "other");

    assertThat(row.status()).isEqualTo(Report.Status.REJECTED);
    assertThat(row.reason()).contains("float32[" + size + "]");
  }

  @Test
  void eachRangeIsRoutedToItsWinnerAndTheNarrowestCounts() {
    bench.workload = new Mix(null, null, List.of(ranged("1..2000"), ranged("1..400")));
    stock.millis = size -> size <= 400 ? 8 : 10;
    other.millis = size -> size <= 400 ? 1 : 20;
    Pipeline.Outcome outcome = bench.decide();

    assertThat(outcome.report().selected()).isEqualTo("routing");
    // A fifth of the wide range's calls lie in the narrow one.
    assertThat(Track.row(outcome.report(), "routing").latencyMs().mean())
        .isCloseTo(0.6 * 1 + 0.4 * 10, within(0.2));
    try (Plan plan = outcome.winner().plan()) {
      stock.runs = 0;
      other.runs = 0;
      for (int size : new int[] {7, 400, 401}) {
        plan.run(Map.of("x", Tensor.zeros(DataType.FLOAT32, Shape.of(size)))).close();
      }
      assertThat(List.of(other.runs, stock.runs)).containsExactly(2, 1);
    }
  }
}
