package io.lathe.internal.kernel.cpu;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class WholeModelTrialTest {
  private final List<List<String>> open = new ArrayList<>();

  /** Each key is what its choice adds to the time of a call. */
  private List<String> confirm(List<String> keys) {
    return WholeModelTrial.confirm(
        keys,
        chosen -> {
          open.add(chosen);
          return new WholeModelTrial.Contender() {
            @Override
            public double time() {
              return 100 + chosen.stream().mapToInt(Integer::parseInt).sum();
            }

            @Override
            public void close() {
              open.remove(chosen);
            }
          };
        });
  }

  @Test
  void dropsAChoiceThatSlowsThePlanEvenBesideALargerGain() {
    assertThat(confirm(List.of("-50", "2", "0", "-1"))).containsExactly("-50", "0", "-1");
    assertThat(open).isEmpty();
  }

  @Test
  void triesManyChoicesInGroups() {
    List<String> keys =
        Stream.concat(Collections.nCopies(14, "-1").stream(), Stream.of("-1", "9")).toList();
    assertThat(confirm(keys)).hasSize(14);
  }
}
