package io.lathe.internal.kernel.device;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.Merged;
import io.lathe.internal.kernel.lower.Merges;
import io.lathe.internal.kernel.lower.Merges.Merge;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.kernel.tune.Trial;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TrialChoicesTest {
  private final Merges merges = new Merges(block(), merged -> hasDepthwiseMain(merged));
  private final List<String> parts =
      merges.arrange(_ -> false).stream().map(step -> Task.key(step.operation())).toList();
  private final Merge two = merges.all().getFirst();
  private final Merge three = merges.all().getLast();

  private static Schedule block() {
    Net n = new Net(1);
    String wide = n.depthwise(n.conv(n.input(1, 8, 6, 6), 16, 1), 3, "");
    return n.build("block", n.op("GlobalMaxPool", n.conv(wide, 8, 1))).lower(Style.FUSED);
  }

  private static boolean hasDepthwiseMain(Operation merged) {
    return ((Merged) merged).main().groups() > 1;
  }

  private static Result result(String key, Trial... trials) {
    return new Result(key, key, 1, 1, trials[0], List.of(trials), 0, 0, 1, trials[0], Map.of());
  }

  /** Each step takes 10 µs by itself. */
  private TrialChoices verdicts(Trial ofTwo, Trial ofThree, Predicate<String> allowed) {
    List<Result> results = new ArrayList<>();
    parts.forEach(key -> results.add(result(key, Trial.timed("alone", 10))));
    results.add(result(two.key(), ofTwo));
    results.add(result(three.key(), ofThree));
    return new TrialChoices(results, allowed);
  }

  private List<String> plan(Map<String, String> choices) {
    return merges.arrange(choices::containsKey).stream()
        .map(step -> choices.get(Task.key(step.operation())))
        .toList();
  }

  @ParameterizedTest
  @CsvSource({
    "21, 31, alone alone alone alone",
    "15, 26, two alone alone",
    "15, 24, three alone",
    "21, 29, three alone"
  })
  void aMergeMustBeatTheBestOtherWayToRunItsSteps(double ofTwo, double ofThree, String expected) {
    TrialChoices verdicts =
        verdicts(Trial.timed("two", ofTwo), Trial.timed("three", ofThree), _ -> true);

    assertThat(plan(verdicts.choices(List.of(merges)))).containsExactly(expected.split(" "));
  }

  @Test
  void aMergeThatFailedOrIsSwitchedOffLeavesItsStepsApart() {
    TrialChoices verdicts =
        verdicts(Trial.failed("two", "wrong"), Trial.timed("three", 1), id -> !id.equals("three"));

    assertThat(plan(verdicts.choices(List.of(merges)))).hasSize(4).containsOnly("alone");
  }

  @Test
  void theResultsAddUpToThePlanWithAndWithoutTuning() {
    TrialChoices verdicts = verdicts(Trial.timed("two", 15), Trial.timed("three", 20), _ -> true);
    List<Result> results = verdicts.inPlan(List.of(merges), verdicts.choices(List.of(merges)));

    assertThat(results.stream().mapToDouble(r -> r.count() * r.best().micros()).sum())
        .isEqualTo(30);
    assertThat(results.stream().mapToDouble(r -> r.count() * r.untuned().micros()).sum())
        .isEqualTo(40);
  }

  @Test
  void aCloseCallIsPutToTheWholePlanEitherWay() {
    TrialChoices verdicts = verdicts(Trial.timed("two", 19), Trial.timed("three", 30), _ -> true);
    Map<String, String> choices = verdicts.choices(List.of(merges));

    assertThat(verdicts.rivals(merges, choices))
        .extracting(rival -> String.join(" ", plan(rival.in(choices))))
        .containsExactly("three alone", "alone alone alone alone");
    assertThat(plan(verdicts.untuned(merges, choices))).hasSize(4).containsOnly("alone");
  }
}
