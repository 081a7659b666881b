package io.lathe.internal.measure;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class HeatRatiosTest {
  @Test
  void allLooksTogetherMissTheTruthFromBelowOnceInForty() {
    SplittableRandom random = new SplittableRandom(1);
    int runs = 20_000;
    int misses = 0;
    for (int run = 0; run < runs; run++) {
      List<Double> ratios =
          Stream.generate(() -> 1.5 * Math.exp(0.1 * random.nextGaussian()))
              .limit(HeatRatios.MOST)
              .toList();
      if (IntStream.rangeClosed(HeatRatios.FEWEST, HeatRatios.MOST)
          .anyMatch(heats -> new HeatRatios(ratios.subList(0, heats)).bounds().lower() > 1.5)) {
        misses++;
      }
    }
    assertThat((double) misses / runs).isBetween(0.02, 0.028);
  }
}
