package io.lathe.internal.measure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;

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
}
