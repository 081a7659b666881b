package io.lathe.internal.util;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class QuantilesTest {
  private static DoubleStream countdown(int from) {
    return IntStream.range(0, from).mapToDouble(i -> from - i);
  }

  @Test
  void everyPercentileIsTheNearestRankFromEitherEnd() {
    for (int count : List.of(1, 2, 3, 8, 10, 100, 1000)) {
      for (int percent = 0; percent <= 100; percent++) {
        int rank = Math.max(Math.ceilDiv(percent * count, 100), 1);
        assertThat(Quantiles.of(countdown(count), percent / 100.0)).isEqualTo(rank);
        assertThat(Quantiles.fromTop(countdown(count), percent / 100.0))
            .isEqualTo(count + 1 - rank);
      }
    }
  }

  @Test
  void oneSlowCallAmongBillionsIsTheMaximum() {
    double[] calls = {5e9, 1};
    assertThat(Quantiles.index(2, i -> calls[i], 5e9 + 1, 1)).isEqualTo(1);
    assertThat(Quantiles.index(2, i -> calls[i], 5e9 + 1, 0.999)).isZero();
  }

  @Test
  void theMedianOfAnEvenNumberLiesBetweenTwo() {
    assertThat(Quantiles.median(List.of(9, 1, 2))).isEqualTo(2);
    assertThat(Quantiles.median(List.of(9, 1, 2, 4))).isEqualTo(3);
  }
}
