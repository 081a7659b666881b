package io.lathe.internal.kernel.cpu;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.PrimitiveIterator;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.DoubleStream;
import org.junit.jupiter.api.Test;

class TurnsTest {
  private static double fastest(double... millis) {
    AtomicLong clock = new AtomicLong();
    PrimitiveIterator.OfDouble turns = DoubleStream.of(millis).iterator();
    return Turns.fastest(
        millis.length,
        () -> {
          double next = turns.nextDouble();
          clock.addAndGet((long) (3e6 * next));
          return next;
        },
        clock::get);
  }

  @Test
  void neitherColdNorInterruptedTurnsCount() {
    assertThat(fastest(32, 14, 22, 5, 19)).isEqualTo(5);
  }

  @Test
  void longCallsTakeOneTurn() {
    assertThat(fastest(900, 890)).isEqualTo(900);
  }
}
