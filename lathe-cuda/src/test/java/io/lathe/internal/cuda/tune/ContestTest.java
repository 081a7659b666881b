package io.lathe.internal.cuda.tune;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.kernel.Cases;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.kernel.tune.Trial;
import io.lathe.plan.Profile;
import java.util.List;
import java.util.PriorityQueue;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ContestTest {
  private final List<Task> tasks =
      Task.of(List.of(Cases.named("3x3 with residual").lower(Style.FUSED)));

  private static List<Variant> family(String name) {
    return IntStream.range(0, 50)
        .mapToObj(i -> new Variant(name + " " + i, List::of, () -> null))
        .toList();
  }

  private Contest contest(double share) {
    return new Contest(tasks.getFirst(), share, List.of(family("a"), family("b")));
  }

  @Test
  void aFusedStepInheritsTheProfiledTimeOfAllItsNodes() {
    Profile profile =
        new Profile(
            "",
            List.of(
                new Profile.Entry("MaxPool_0", "MaxPool", 1),
                    new Profile.Entry("Conv_1", "Conv", 6),
                new Profile.Entry("Add_2", "Add", 2), new Profile.Entry("Relu_3", "Relu", 1)));

    assertThat(tasks)
        .extracting(task -> Tuner.share(task, profile))
        .containsExactly(0.1, 0.9, 1e-3);
  }

  @Test
  void theProfileDecidesWhoGetsTheTrials() {
    Contest heavy = contest(0.9);
    Contest light = contest(0.1);
    PriorityQueue<Contest> open = Contest.queue(List.of(light, heavy));

    assertThat(Tuner.nextWave(open, 16, 24)).hasSize(16);

    assertThat(heavy.started()).isEqualTo(12);
    assertThat(light.started()).isEqualTo(4);
  }

  @Test
  void familiesTakeTurnsUntilOneIsFarBehind() {
    Contest contest = contest(1);
    contest.exclude("a 0");
    assertThat(Stream.generate(contest::next).limit(3).map(v -> v.orElseThrow().id()))
        .containsExactly("b 0", "a 1", "b 1");

    contest.record(List.of(Trial.timed("a 0", 20), Trial.timed("a 1", 16), Trial.timed("b 0", 10)));

    assertThat(Stream.generate(contest::next).limit(2).map(v -> v.orElseThrow().id()))
        .containsExactly("b 2", "b 3");
  }
}
