package io.lathe.internal.select;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.lathe.internal.report.Report;
import io.lathe.internal.report.Report.Route;
import io.lathe.internal.report.Report.Status;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.internal.workload.Goal;
import io.lathe.internal.workload.Mix;
import io.lathe.plan.Plan;
import io.lathe.policy.Objective;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** One plan is best on the small case, and another on the large one. */
class RoutingTest {
  private final Bench bench = new Bench();
  private final Bench.Simulated stock = bench.baseline("stock", 4, 20);
  private final Bench.Simulated small = bench.add("small", 1, 30);
  private final Bench.Simulated large = bench.add("large", 3, 10);

  @BeforeEach
  void weigh() {
    bench.workload = Bench.cases(1000L, 80, 20, 0);
    small.setupSeconds = 2;
    large.setupSeconds = 3;
    small.bytes = 10_000L;
    large.bytes = 20_000L;
  }

  @Test
  void itWinsWithItsMembersCostsSummed() {
    Report report = bench.run();
    Report.Row row = Track.row(report, "routing");
    assertThat(report.selected()).isEqualTo("routing");
    assertThat(report.reason()).contains("routing was 1.57x as fast as large");
    assertThat(row.routes())
        .containsExactly(
            new Route("small", List.of("n2"), false),
            new Route("large", List.of("n3", "n4"), true));
    assertThat(row.latencyMs().mean()).isCloseTo(2.8, within(1e-6));
    assertThat(row.speedup()).isCloseTo(7.2 / 2.8, within(1e-6));
    assertThat(row.buildSeconds()).isEqualTo(5);
    assertThat(row.memory().hostIncrementalBytes()).isEqualTo(13_000 + 23_000);
    assertThat(row.parity()).hasSameSizeAs(Track.row(report, "stock").parity());
    assertThat(Track.row(report, "small").stoppedEarly()).isFalse();
  }

  @Test
  void itOwnsItsMembersAndServesAnyShape() {
    try (Plan plan = bench.decide().winner().plan()) {
      assertThat(List.of(stock.closed, small.closed, large.closed))
          .containsExactly(true, false, false);
      small.runs = 0;
      large.runs = 0;
      for (int size : new int[] {2, 3, 77}) {
        plan.run(Map.of("x", Tensor.zeros(DataType.FLOAT32, Shape.of(size)))).close();
      }
      assertThat(List.of(small.runs, large.runs)).containsExactly(1, 2);
    }
    assertThat(small.closed && large.closed).isTrue();
  }

  @Test
  void summedMemoryCanBreakALimitThatEachMemberKeeps() {
    bench.goal = new Goal(null, null, null, null, 30_000L, null);
    Report report = bench.run();
    assertThat(report.selected()).isEqualTo("large");
    assertThat(Track.row(report, "routing").status()).isEqualTo(Status.REJECTED);
    assertThat(List.of(small.closed, large.closed)).containsExactly(true, false);
  }

  @Test
  void summedSetUpCanLoseALifeCycle() {
    bench.goal = new Goal(Objective.LIFECYCLE, null, null, null, null, null);
    large.setupSeconds = 1;
    Report report = bench.run();
    assertThat(report.selected()).isEqualTo("large");
    assertThat(Track.row(report, "routing").status()).isEqualTo(Status.VALID);
  }

  @Test
  void itCanKeepALimitThatEveryOtherPlanBreaks() {
    bench.goal = new Goal(null, null, null, null, null, ofMillis(12));
    large.millis = size -> size == 2 ? 15 : 10;
    assertThat(bench.run().selected()).isEqualTo("routing");
  }

  @Test
  void aMemberThatGoesWrongTakesItOut() {
    small.answer = x -> bench.turns.size() > 50 ? Tensor.zeros(x.dataType(), x.shape()) : x.copy();
    Report report = bench.run();
    assertThat(report.selected()).isEqualTo("large");
    assertThat(Track.row(report, "routing").status()).isEqualTo(Status.REJECTED);
    assertThat(Track.row(report, "small").status()).isEqualTo(Status.REJECTED);
    assertThat(large.closed).isFalse();
  }

  @Test
  void thereIsNoneIfOnePlanIsAsGoodEverywhere() {
    small.millis = size -> size == 2 ? 2.99 : 30;
    assertThat(bench.run().candidates()).extracting(Report.Row::name).doesNotContain("routing");
  }

  @Test
  void casesOfOneSignatureGoTogether() {
    bench.workload =
        new Mix(
            null,
            null,
            List.of(
                new CaseSpec("a", 1, Map.of(), Map.of("x", Shape.of(2))),
                new CaseSpec("b", 1, Map.of(), Map.of("x", Shape.of(3))),
                new CaseSpec("c", 1, Map.of(), Map.of("x", Shape.of(2)))));
    assertThat(Track.row(bench.run(), "routing").routes())
        .extracting(Route::cases)
        .containsExactly(List.of("a", "c"), List.of("b"));
  }
}
