package io.lathe.internal.kernel.tune;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.tuning.Tuning;
import io.lathe.plan.Progress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SearchTest {
  @TempDir Path folder;

  @Test
  void anEndedSearchNeedsNoNewTrial() {
    for (String strategy : Strategy.NAMES) {
      Tuning tuning =
          new Tuning(
              List.of(),
              Optional.of(folder.resolve(strategy)),
              strategy,
              OptionalInt.empty(),
              List.of(),
              Optional.empty());
      List<Problem> problems = List.of(Landscape.problem("a", 64, 1));
      Result first =
          Search.run(problems, new Landscape(), tuning, Duration.ofHours(1), Progress.NONE)
              .getFirst();
      Landscape bench = new Landscape();
      Result second =
          Search.run(problems, bench, tuning, Duration.ofHours(1), Progress.NONE).getFirst();
      assertThat(first.best().micros()).isLessThan(300);
      assertThat(bench.finished).isEmpty();
      assertThat(second.trials()).isEqualTo(first.trials());
    }
  }
}
