package io.lathe.internal.select;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.lathe.error.BadInputException;
import io.lathe.internal.report.Report;
import io.lathe.internal.workload.Goal;
import io.lathe.plan.Candidate;
import io.lathe.plan.Provider;
import io.lathe.tensor.Tensor;
import java.util.function.Function;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class RevalidationTest {
  private final Bench bench = new Bench();
  private final Bench.Simulated plan = bench.baseline("stock", 2, 8);
  private Function<Provider, Candidate> open = _ -> plan;
  private Report stored;

  @BeforeEach
  void decide() {
    bench.workload = Bench.cases(null, 3, 1);
    bench.goal = new Goal(null, null, null, null, 5000L, null);
    stored = bench.run();
  }

  private Pipeline.Revalidated revalidate() {
    return bench.pipeline().revalidate(Bench.MODEL, Bench.MODEL, bench.workload, stored, open);
  }

  private void fails(String why) {
    Pipeline.Revalidated result = revalidate();
    assertThat(result.check().failure()).contains(why);
    assertThat(result.passed()).isEmpty();
  }

  @Test
  void aSoundPlanPassesQuicklyAndStaysOpen() {
    plan.millis = size -> size == 2 ? 3 : 12;
    Pipeline.Revalidated result = revalidate();
    assertThat(result.passed()).containsSame(plan);
    assertThat(result.check().slowdown()).isCloseTo(1.5, within(1e-9));
    assertThat(result.check().parity()).hasSize(8);
    assertThat(result.check().seconds()).isLessThan(stored.totalSeconds() / 10);
    assertThat(plan.closed).isFalse();
  }

  @Test
  void aWrongPlanFailsAndIsClosed() {
    plan.answer = x -> Tensor.zeros(x.dataType(), x.shape());
    fails("on input 1 of case 'n2'");
    assertThat(plan.closed).isTrue();
  }

  @Test
  void aMuchSlowerPlanFailsAndIsClosed() {
    plan.millis = _ -> 10;
    fails("now takes 10.0 ms, and took 3.50 ms");
    assertThat(plan.closed).isTrue();
  }

  @Test
  void aPlanOverALimitFails() {
    plan.bytes = 9000L;
    fails("its host memory");
  }

  @Test
  void aPlanThatCannotBeOpenedFails() {
    open =
        _ -> {
          throw new BadInputException("damaged");
        };
    fails("damaged");
  }
}
