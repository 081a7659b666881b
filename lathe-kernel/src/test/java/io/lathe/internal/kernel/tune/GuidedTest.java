package io.lathe.internal.kernel.tune;

import static io.lathe.internal.kernel.tune.Landscape.problem;
import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Task;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The default strategy, on a template that has no estimate and one best setting in 512. */
class GuidedTest {
  private static final Problem TASK = problem("a", 64, 1);

  @TempDir Path folder;

  private SearchRun recorded() {
    return new SearchRun().records(folder.resolve("records"));
  }

  @Test
  void itFindsTheBestAndStops() {
    Result result = new SearchRun().search(TASK);
    assertThat(result.best().micros()).isEqualTo(100);
    assertThat(result.newTrials()).isLessThan(80);
  }

  @Test
  void itStartsFromTheWinnerOfTheMostSimilarShape() {
    recorded().search(problem("near", 2048, 1));
    recorded().search(problem("far", 16, 1));
    assertThat(recorded().trials(3).search(problem("new", 1024, 1)).best().micros()).isEqualTo(100);
    assertThat(new SearchRun().trials(3).search(problem("new", 1024, 1)).best().micros())
        .isGreaterThan(105);
  }

  @Test
  void anotherMachinesRecordsAreAStartButDoNotBind() {
    recorded().machine("there").search(TASK);
    assertThat(recorded().trials(3).search(TASK).best().micros()).isEqualTo(100);

    SearchRun other = recorded().machine("with other tastes");
    Problem larger = problem("a", 512, 1);
    other.bench.outcome = a -> Landscape.time(new TrialBench.Attempt(larger, a.choice()));
    assertThat(other.search(TASK).best().micros()).isEqualTo(100);
  }

  @Test
  void itKeepsAwayFromWhereChoicesFail() {
    SearchRun run = new SearchRun().trials(60);
    run.bench.outcome =
        a ->
            a.choice().knobs().getOrDefault("UNROLL", 0.0) > 8
                ? Trial.failed(a.choice().id(), "too many registers")
                : Landscape.time(a);
    Result result = run.search(TASK);
    assertThat(result.best().micros()).isEqualTo(100);
    assertThat(result.trials()).filteredOn(trial -> trial.micros() == null).hasSizeBetween(1, 18);
  }

  @Test
  void aHopelessFamilyIsDropped() {
    SearchRun run = new SearchRun();
    run.bench.outcome = library(_ -> 10.0);
    assertThat(run.search(TASK).newTrials()).isBetween(13, 24);
  }

  /** Returns a task with a library, and a template whose estimate follows its list. */
  private static Problem estimated(String key, String family) {
    List<Choice> choices = new ArrayList<>(TASK.choices().subList(0, 3));
    for (Choice c : Landscape.template(family, "1").subList(0, 64)) {
      choices.add(new Choice(c.id(), family, "1", c.knobs(), c.derived(), 1000.0 + choices.size()));
    }
    return problem(key, 64, 1).with(choices);
  }

  private static Function<TrialBench.Attempt, Trial> times(double library, double template) {
    return a -> Trial.timed(a.choice().id(), a.choice().knobs().isEmpty() ? library : template);
  }

  private List<String> afterASisterTask(String family, double library, double template) {
    SearchRun sister = recorded();
    sister.bench.outcome = times(library, template);
    sister.search(estimated("sister", family));
    SearchRun run = recorded();
    run.bench.outcome = times(library, template);
    run.search(estimated("new", family));
    return run.bench.finished.stream()
        .map(TrialBench.Attempt::choice)
        .distinct()
        .map(Choice::family)
        .toList();
  }

  @Test
  void aFamilyThatLostOnSimilarTasksGoesLastButIsNotLeftOut() {
    assertThat(afterASisterTask("tiled", 100, 1000))
        .containsExactly("library", "library", "library", "tiled", "tiled");
  }

  @Test
  void aFamilyThatWonOnSimilarTasksFollowsTheUntunedChoice() {
    assertThat(afterASisterTask("tiled", 1000, 100))
        .startsWith("library", "tiled", "tiled", "tiled", "tiled");
  }

  @Test
  void aUsersTemplateDoesNotWaitHoweverItDidElsewhere() {
    assertThat(afterASisterTask("user:mine", 100, 1000)).startsWith("library", "user:mine");
  }

  @Test
  void aTemplateThatDidWellOnSimilarTasksSurvivesABadStart() {
    SearchRun sister = recorded();
    sister.bench.outcome = times(100, 105);
    sister.search(estimated("sister", "tiled"));
    SearchRun run = recorded();
    run.bench.outcome =
        a -> {
          long before = run.ran().stream().filter(id -> id.startsWith("tiled")).count();
          return times(100, before < 2 ? 400 : 90).apply(a);
        };
    assertThat(run.search(estimated("new", "tiled")).best().micros()).isEqualTo(90);
  }

  @Test
  void aTemplateThatNeverWorksIsDropped() {
    SearchRun run = new SearchRun();
    run.bench.outcome =
        a -> a.choice().knobs().isEmpty() ? Landscape.time(a) : Trial.failed(a.choice().id(), "no");
    assertThat(run.search(TASK).newTrials()).isBetween(13, 20);
  }

  @Test
  void aLibraryIsTriedInItsOrderWithItsSlowBuildsLastAndOnlyWhereTheyCanPay() {
    List<Choice> engines =
        IntStream.range(0, 50)
            .mapToObj(i -> Choice.plain(i + (i % 2 == 1 ? " compiled" : ""), "library", "1"))
            .toList();
    Function<String, Double> times =
        id -> id.equals("3 compiled") ? 500.0 : id.equals("0") ? 600 : 900;
    SearchRun hurried = recorded().attempts(100);
    hurried.bench.outcome = library(times);
    hurried.search(TASK.with(engines));
    assertThat(hurried.ran())
        .startsWith("0", "2", "4")
        .hasSizeLessThan(12)
        .noneMatch(id -> id.endsWith("compiled"));

    SearchRun later = recorded();
    later.bench.outcome = library(times);
    assertThat(later.search(TASK.with(engines)).best().variant()).isEqualTo("3 compiled");
    assertThat(later.ran()).containsExactly("1 compiled", "3 compiled");

    SearchRun small = new SearchRun();
    small.bench.outcome = library(times.andThen(micros -> micros / 100));
    small.search(TASK.with(engines));
    assertThat(small.ran()).noneMatch(id -> id.endsWith("compiled"));
  }

  private static Function<TrialBench.Attempt, Trial> library(Function<String, Double> times) {
    return a ->
        a.choice().knobs().isEmpty()
            ? Trial.timed(a.choice().id(), times.apply(a.choice().id()))
            : Landscape.time(a);
  }

  @Test
  void oddValuesAndTimesDoNotStopIt() {
    double[] odd = {0, -1, Double.NaN, Double.POSITIVE_INFINITY, 1e300};
    List<Choice> choices = new ArrayList<>();
    for (int i = 0; i < 600; i++) {
      double value = odd[i % odd.length];
      var knobs = new LinkedHashMap<>(Map.of("FIXED", 1.0, "SIGNED", i - 300.0));
      choices.add(
          new Choice("c" + i, "odd", "1", knobs, new LinkedHashMap<>(Map.of("V", value)), value));
    }
    SearchRun run = recorded().trials(600);
    run.bench.outcome = a -> Trial.timed(a.choice().id(), a.choice().id().equals("c0") ? 0 : 5);
    List<Problem> tasks =
        List.of(TASK.with(choices), problem("b", 8, 1).with(choices.subList(0, 1)));
    assertThat(run.search(tasks)).extracting(Result::newTrials).containsExactly(600, 1);
  }

  @Test
  void afterResNet50ResNet101NeedsNoNewTrial() {
    List<Result> first = recorded().search(resNet(6));
    SearchRun run = recorded();
    List<Result> second = run.search(resNet(23));
    assertThat(first).hasSizeGreaterThan(20).allMatch(result -> result.newTrials() > 1);
    assertThat(second).anyMatch(result -> result.count() >= 22);
    assertThat(run.ran()).isEmpty();
  }

  /** Returns the real tasks of a narrow ResNet with weights of its own, and a library for each. */
  private static List<Problem> resNet(int blocksOfThirdStage) {
    Net net = new Net(blocksOfThirdStage);
    String x = net.op("Relu", net.conv(net.input(1, 3, 64, 64), 8, 7, "strides=2,2"));
    int[] stages = {3, 4, blocksOfThirdStage, 3};
    for (int stage = 0; stage < stages.length; stage++) {
      int width = 8 << stage;
      for (int block = 0; block < stages[stage]; block++) {
        String strides = stage > 0 && block == 0 ? "strides=2,2" : "";
        String y = net.op("Relu", net.conv(x, width, 1));
        y = net.conv(net.op("Relu", net.conv(y, width, 3, strides)), 4L * width, 1);
        x = net.op("Relu", net.op("Add", y, block == 0 ? net.conv(x, 4L * width, 1, strides) : x));
      }
    }
    return Task.of(List.of(net.build("ResNet", x).lower(Style.FUSED))).stream()
        .map(
            task ->
                new Problem(
                    task.key(),
                    "convolution",
                    task.describe(),
                    task.steps().size(),
                    TASK.facts(),
                    task.steps().size() / 100.0,
                    TASK.choices().subList(0, 3)))
        .toList();
  }
}
