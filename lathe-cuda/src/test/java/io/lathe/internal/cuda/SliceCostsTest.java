package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.SliceCosts.Timed;
import io.lathe.internal.kernel.lower.Cut;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;

class SliceCostsTest {
  private static final long LARGE = 50_000_000;
  private static final long SMALL = 500_000;

  /** Five milliseconds in all, and each step merges two of the schedule's. */
  private final List<Timed> steps = Collections.nCopies(20, new Timed(2, 0.25));

  @Test
  void anUploadHidesBehindTheFirstStepsAndADownloadBehindTheLast() {
    assertThat(SliceCosts.of(LARGE, SMALL, 6.4, steps).worthTrying(8))
        .containsExactly(new Cut(8, 4, 0), new Cut(8, 8, 0), new Cut(8, 12, 0));
    assertThat(SliceCosts.of(SMALL, LARGE, 6.4, steps).worthTrying(2))
        .containsExactly(new Cut(2, 0, 4), new Cut(2, 0, 8), new Cut(2, 0, 12));
    assertThat(SliceCosts.of(LARGE, LARGE / 2, 7.1, steps).worthTrying(4))
        .endsWith(new Cut(4, 12, 6));
  }

  @Test
  void copiesThatOutlastTheKernelsEndWithEveryStepSliced() {
    assertThat(SliceCosts.of(LARGE, SMALL, 20, steps).worthTrying(4))
        .containsExactly(new Cut(4, 14, 0), new Cut(4, 28, 0), Cut.all(4));
  }

  @Test
  void copiesTakeNoLessThanTheBusAllows() {
    assertThat(SliceCosts.of(LARGE, 0, 4, steps).upload()).isEqualTo(1);
  }

  @Test
  void oneStepOrUntimedStepsAreSlicedWhole() {
    assertThat(SliceCosts.of(LARGE, 0, 9, List.of(new Timed(1, 8))).worthTrying(2))
        .containsExactly(Cut.all(2));
    assertThat(SliceCosts.of(LARGE, 0, 9, Collections.nCopies(3, new Timed(1, 0))).worthTrying(2))
        .containsExactly(Cut.all(2));
  }
}
