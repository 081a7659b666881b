package io.lathe.internal.machine;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.testing.CpuLoad;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ContentionTest {
  /** That a quiet machine is not called busy cannot be tested on one that others share. */
  @Test
  void threadsThatTakeEveryCoreAreSeen() {
    try (var _ = CpuLoad.steady()) {
      assertThat(Stream.generate(Contention::isBusy).limit(10)).contains(true);
    }
  }
}
