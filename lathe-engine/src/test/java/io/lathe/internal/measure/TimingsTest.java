package io.lathe.internal.measure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TimingsTest {
  @Test
  void percentilesAreThoseOfTheWeightedMixture() {
    Timings.Latency latency =
        new Timings(
                List.of(
                    new Timings.Series("small", 0.8, List.of(1.0)),
                    new Timings.Series("large", 0.2, Collections.nCopies(50, 10.0))),
                List.of())
            .latency();
    assertThat(latency.mean()).isCloseTo(2.8, within(1e-9));
    assertThat(List.of(latency.p50(), latency.p90(), latency.p99()))
        .containsExactly(1.0, 10.0, 10.0);
  }

  @Test
  void aPercentileIsTheLeastTimeThatEnoughCallsKeepTo() {
    Timings timings = single(IntStream.rangeClosed(1, 200).mapToObj(i -> (double) i).toList(), 10);
    Timings.Latency all = timings.latency();
    assertThat(List.of(all.p50(), all.p90(), all.p95(), all.p99()))
        .containsExactly(100.0, 180.0, 190.0, 198.0);
    assertThat(timings.quantile(0.99).statistic().ofFirst(10)).isEqualTo(198);
    assertThat(timings.quantile(0.5).statistic().ofFirst(2)).isEqualTo(20);
  }

  @Test
  void aCaseWithoutTrafficIsInNoPercentile() {
    Timings timings =
        Timings.of(
            List.of(
                new Timings.Series("used", 1, List.of(1.0)),
                new Timings.Series("checked", 0, List.of(99.0))),
            1);
    assertThat(timings.latency()).isEqualTo(new Timings.Latency(1, 1, 1, 1, 1));
    assertThat(timings.only(i -> i == 1).latency().mean()).isEqualTo(99);
  }

  @Test
  void pairingCancelsWhatBothPlansSuffer() {
    List<Double> load = new Random(0).doubles(30, 1, 10).boxed().toList();
    TimingScore slow = single(load.stream().map(each -> 1.1 * each).toList(), 30).mean();
    Speedup speedup = single(load.subList(0, 20), 20).mean().over(slow);
    assertThat(speedup.rounds()).isEqualTo(20);
    assertThat(List.of(speedup.lowerBound(), speedup.ratio(), speedup.upperBound()))
        .allSatisfy(each -> assertThat(each).isCloseTo(1.1, within(1e-9)));
    assertThat(slow.bounds().upper() / slow.bounds().lower()).isGreaterThan(1.2);
  }

  @ParameterizedTest
  @CsvSource({"8,0", "30,0", "100,0", "100,0.6"})
  void theIntervalHoldsTheTrueMeanAboutAsOftenAsItClaims(int rounds, double correlation) {
    Random random = new Random(1);
    int held = 0;
    for (int trial = 0; trial < 400; trial++) {
      List<Double> samples = new ArrayList<>();
      double noise = random.nextGaussian();
      while (samples.size() < rounds) {
        noise =
            correlation * noise + Math.sqrt(1 - correlation * correlation) * random.nextGaussian();
        samples.add(10 + noise);
      }
      Interval bounds = single(samples, rounds).mean().bounds();
      held += bounds.lower() <= 10 && 10 <= bounds.upper() ? 1 : 0;
    }
    assertThat(held / 400.0).isBetween(0.91, 0.98);
  }

  private static Timings single(List<Double> samples, int rounds) {
    return Timings.of(List.of(new Timings.Series("only", 1, samples)), rounds);
  }
}
