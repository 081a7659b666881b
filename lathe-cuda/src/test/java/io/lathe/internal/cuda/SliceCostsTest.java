package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class SliceCostsTest {
  private static final long IMAGES = 128L * 3 * 224 * 224 * Float.BYTES;

  @Test
  void aCallThatIsMostlyUploadTriesManySlicesAndThenFewer() {
    SliceCosts costs = SliceCosts.of(IMAGES, 512_000, 2.96, 28);

    assertThat(costs.worthTrying(List.of(2, 4, 8))).containsExactly(8, 4, 2);
    assertThat(costs.worthTrying(List.of(2, 3, 6))).containsExactly(6, 3);
    assertThat(costs.worthTrying(List.of(7))).containsExactly(7);
  }

  @Test
  void manyLaunchesLeaveFewSlicesOrNone() {
    assertThat(SliceCosts.of(IMAGES, 0, 6, 300).worthTrying(List.of(2, 4, 8))).containsExactly(2);
    assertThat(SliceCosts.of(9 << 20, 0, 2, 300).worthTrying(List.of(2, 4, 8))).isEmpty();
  }
}
