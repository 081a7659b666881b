package io.lathe.internal.kernel.device;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.plan.Progress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WholePlanTrialTest {
  private final List<Map<String, String>> open = new ArrayList<>();

  /**
   * Each choice is what it adds to the time of a call. In so many rounds, noise slows the
   * challenger.
   */
  private WholePlans<Map<String, String>> plans(int noisyRounds) {
    return new WholePlans<>() {
      @Override
      public Map<String, String> open(Map<String, String> choices) {
        open.add(choices);
        return choices;
      }

      @Override
      public Stream<Round> race(
          Map<String, String> present, Map<String, String> challenger, int rounds) {
        return IntStream.range(0, rounds)
            .mapToObj(
                round ->
                    new Round(time(present), time(challenger) + (round < noisyRounds ? 99 : 0)));
      }

      @Override
      public void release(Map<String, String> plan) {
        open.remove(plan);
      }
    };
  }

  private static double time(Map<String, String> choices) {
    return 100 + choices.values().stream().mapToInt(Integer::parseInt).sum();
  }

  private List<String> confirm(List<String> choices) {
    SequencedMap<String, String> changes = new LinkedHashMap<>();
    choices.forEach(choice -> changes.put("task " + changes.size(), choice));
    try (WholePlanTrial<?> trial =
        new WholePlanTrial<>(plans(0), WholePlanTrial.Rule.NO_SLOWER, Map.of())) {
      trial.tryInGroups(changes, Progress.NONE);
      return List.copyOf(new TreeMap<>(trial.choices()).values());
    }
  }

  @ParameterizedTest
  @CsvSource({
    "CLEARLY_FASTER,-1,1,true",
    "CLEARLY_FASTER,-1,2,false",
    "CLEARLY_FASTER,0,0,false",
    "NO_SLOWER,0,4,true",
    "NO_SLOWER,-1,5,false"
  })
  void aChallengerMustWinEnoughRounds(
      WholePlanTrial.Rule rule, String change, int lost, boolean adopted) {
    try (WholePlanTrial<?> trial = new WholePlanTrial<>(plans(lost), rule, Map.of())) {
      assertThat(trial.adopts(Map.of("task", change))).isEqualTo(adopted);
      assertThat(trial.choices()).hasSize(adopted ? 1 : 0);
    }
    assertThat(open).isEmpty();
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
