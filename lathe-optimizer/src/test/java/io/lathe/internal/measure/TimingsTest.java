package io.lathe.internal.measure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.Collections;
import java.util.List;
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

  /** Each rank is one more than the sign test's one-sided 5% critical value. */
  @ParameterizedTest
  @CsvSource({"4,0", "5,1", "8,2", "10,2", "20,6", "30,11", "100,42"})
  void theLowerBoundIsTheSignTests(int rounds, int rank) {
    Speedup speedup =
        Speedup.of(IntStream.rangeClosed(1, rounds).mapToObj(i -> (double) i).toList().reversed());
    assertThat(speedup.lowerBound()).isEqualTo(rank);
    assertThat(speedup.median()).isEqualTo((rounds + 1) / 2.0);
  }
}
