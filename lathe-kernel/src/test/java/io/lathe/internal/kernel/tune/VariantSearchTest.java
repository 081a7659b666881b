package io.lathe.internal.kernel.tune;

import static io.lathe.internal.kernel.tune.Landscape.problem;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.internal.tuning.Tuning;
import io.lathe.internal.util.Json;
import io.lathe.plan.Progress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class VariantSearchTest {
  private static final Problem TASK = problem("a", 64, 1);

  @TempDir Path folder;

  private SearchRun recorded() {
    return new SearchRun().records(folder.resolve("records"));
  }

  private static Problem plus(Problem task, List<Choice> more) {
    return task.with(Stream.concat(task.choices().stream(), more.stream()).toList());
  }

  @Test
  void withNoBudgetATaskGetsItsFirstChoiceThatWorks() {
    SearchRun run = new SearchRun().attempts(0);
    run.bench.outcome =
        a ->
            a.choice().id().equals("library 0")
                ? Trial.failed("library 0", "no")
                : Landscape.time(a);
    assertThat(run.search(TASK).best()).isEqualTo(Trial.timed("library 1", 330));
    assertThat(run.ran()).containsExactly("library 0", "library 1");
  }

  @Test
  void aSizeClassTriesItsNeighboursLeadersEvenWithNoBudget() {
    String best = recorded().search(TASK).best().variant();
    List<Result> results =
        VariantSearch.run(
            List.of(TASK, problem("b", 64, 1), problem("c", 64, 1), problem("apart", 64, 1)),
            Map.of("b", List.of("a", "c"), "c", List.of("b")),
            new Landscape(),
            Tuning.of(List.of(), Optional.of(folder.resolve("records")), "default"),
            Duration.ZERO,
            Progress.NONE);
    assertThat(results)
        .map(result -> result.best().variant())
        .containsExactly(best, best, best, "library 0");
  }

  @Test
  void aFamilyThatIsFarBehindNextToATaskGetsNoFirstTrialThere() {
    Map<String, TaskProgress> tasks =
        Map.of("a", new TaskProgress(TASK), "b", new TaskProgress(problem("b", 64, 1)));
    Neighbours neighbours = new Neighbours(Map.of("a", List.of("b"), "b", List.of("a")), tasks);
    Choice library = TASK.choices().getFirst();
    Choice tiled = TASK.choices().getLast();
    assertThat(neighbours.everyOther(List.copyOf(tasks.values()))).hasSize(1);
    assertThat(neighbours.haveBeaten(tasks.get("b"), library)).isFalse();

    tasks.get("a").add(Trial.timed(library.id(), 130), true);
    tasks.get("a").add(Trial.timed(tiled.id(), 100), true);

    assertThat(neighbours.haveBeaten(tasks.get("b"), library)).isTrue();
    assertThat(neighbours.haveBeaten(tasks.get("b"), tiled)).isFalse();
  }

  @Test
  void withNoBudgetATaskOnRecordGetsItsBestAndNoTrial() {
    Result first = recorded().attempts(20).search(TASK);
    SearchRun run = recorded().attempts(0);
    Result second = run.search(TASK);
    assertThat(run.ran()).isEmpty();
    assertThat(second.best()).isEqualTo(first.best());
    assertThat(second.newTrials()).isZero();
    assertThat(second.recordedTrials()).isEqualTo(first.newTrials());
  }

  @Test
  void aBrokenTemplateThatComesFirstIsNotCompiledInEverySetting() {
    List<Choice> choices = new ArrayList<>(Landscape.template("user:broken", "1"));
    choices.addAll(TASK.choices());
    SearchRun run = new SearchRun().attempts(0);
    run.bench.outcome = VariantSearchTest::failUsers;
    assertThat(run.search(TASK.with(choices)).best().variant()).isEqualTo("library 0");
    assertThat(run.ran()).hasSize(4);
  }

  @Test
  void whereNothingWorksTheResultIsTheFirstFailureAndTheNextRunTriesAgain() {
    Problem few = TASK.with(TASK.choices().subList(0, 3));
    SearchRun run = recorded();
    run.bench.outcome = a -> Trial.failed(a.choice().id(), "out of memory");
    assertThat(run.search(few).best()).isEqualTo(Trial.failed("library 0", "out of memory"));
    assertThat(recorded().search(few).best().micros()).isEqualTo(300);
    assertThat(new SearchRun().search(TASK.with(List.of())).best().micros()).isNull();
  }

  @Test
  void aUsersTemplateThatNeverWorkedIsTriedAgain() {
    Problem task = plus(TASK, Landscape.template("user:mine", "1"));
    SearchRun without = recorded();
    without.bench.outcome = VariantSearchTest::failUsers;
    without.search(task);
    assertThat(recorded().search(task).trials())
        .anyMatch(trial -> trial.variant().startsWith("user:") && trial.micros() != null);
  }

  private static Trial failUsers(TrialBench.Attempt attempt) {
    return FamilyStatistics.isUsers(attempt.choice())
        ? Trial.failed(attempt.choice().id(), "no compiler")
        : Landscape.time(attempt);
  }

  @Test
  void usersTemplatesComeStraightAfterTheUntunedChoices() {
    List<Choice> mine = Landscape.template("user:mine", "1");
    SearchRun run = new SearchRun().attempts(4);
    run.search(List.of(plus(TASK, mine), plus(problem("b", 128, 0), mine)));
    String head = mine.getFirst().id();
    assertThat(run.ran()).containsExactly("library 0", "library 0", head, head);
  }

  @ParameterizedTest
  @ValueSource(strings = {"default", "random", "exhaustive"})
  void anEndedSearchNeedsNoNewTrialInAnotherModel(String strategy) {
    Result first = recorded().strategy(strategy).search(TASK);
    SearchRun run = recorded().strategy(strategy);
    List<Result> second = run.search(List.of(problem("b", 512, 0.9), problem("a", 64, 0.1)));
    assertThat(run.bench.finished).isNotEmpty().allMatch(a -> a.problem().key().equals("b"));
    assertThat(second.getLast().trials()).isEqualTo(first.trials());
    assertThat(second.getLast().share()).isEqualTo(0.1);
  }

  @Test
  void anExhaustiveSearchResumesAndTriesEachChoiceOnce() {
    recorded().search(TASK);
    Result cut = recorded().strategy("exhaustive").attempts(200).search(TASK);
    Result rest = recorded().strategy("exhaustive").search(TASK);
    assertThat(cut.newTrials()).isBetween(150, 200);
    assertThat(rest.recordedTrials()).isEqualTo(cut.trials().size());
    assertThat(rest.trials()).hasSize(rest.space()).hasSize(515);
    assertThat(rest.best().micros()).isEqualTo(100);
  }

  @Test
  void aSearchThatTheBudgetCutShortCarriesOn() {
    Result cut = recorded().attempts(6).search(TASK);
    Result rest = recorded().search(TASK);
    assertThat(rest.newTrials()).isPositive();
    assertThat(rest.best().micros()).isLessThan(cut.best().micros());
  }

  @Test
  void anEditedOrNewTemplateReopensATask() {
    recorded().search(TASK);
    List<Choice> edited = new ArrayList<>(TASK.choices().subList(0, 3));
    edited.addAll(Landscape.template("tiled", "2"));
    Result result = recorded().search(TASK.with(edited));
    assertThat(result.recordedTrials()).isBetween(1, 3);
    assertThat(result.newTrials()).isPositive();

    SearchRun run = recorded();
    run.search(plus(TASK, Landscape.template("user:mine", "1")));
    assertThat(run.ran()).anyMatch(id -> id.startsWith("user:"));
  }

  @Test
  void anotherMachinesTimeIsNeverTakenForOurs() {
    recorded().machine("there").search(TASK);
    Result result = recorded().attempts(0).search(TASK);
    assertThat(result.recordedTrials()).isZero();
    assertThat(result.trials()).containsExactly(Trial.timed("library 0", 300));
  }

  @Test
  void theBudgetGoesToTasksByTheirShare() {
    SearchRun run = new SearchRun().strategy("random").attempts(400);
    List<Result> results = run.search(List.of(problem("a", 64, 0.1), problem("b", 128, 0.9)));
    assertThat(results.getLast().newTrials() / (double) results.getFirst().newTrials())
        .isBetween(7.0, 11.0);
    assertThat(run.ran()).hasSizeLessThanOrEqualTo(416);
  }

  @Test
  void wavesFillAllThreadsFromManyTasks() {
    SearchRun run = new SearchRun().attempts(200);
    run.search(IntStream.range(0, 20).mapToObj(i -> problem("t" + i, 8 << (i % 8), 0.05)).toList());
    assertThat(run.bench.waves.subList(0, 8))
        .allMatch(wave -> wave.size() >= 4 * run.bench.parallelism());
  }

  @ParameterizedTest
  @ValueSource(strings = {"default", "random", "exhaustive"})
  void optionsCapATaskAndRestrictTheSearch(String strategy) {
    List<Problem> problems = List.of(problem("abc", 64, 0.5), problem("xyz", 128, 0.5));
    assertThat(recorded().strategy(strategy).trials(70).only("ab").search(problems))
        .extracting(Result::newTrials)
        .containsExactly(70, 1);
    assertThat(recorded().strategy(strategy).trials(70).only("ab").search(problems))
        .extracting(Result::newTrials)
        .containsExactly(0, 0);
  }

  @Test
  void aLeaderByLuckLosesThePlayOff() {
    Set<String> seen = new HashSet<>();
    SearchRun run = recorded().strategy("exhaustive");
    run.bench.outcome =
        a -> {
          String id = a.choice().id();
          boolean lucky = seen.add(id) && id.equals("library 1");
          return Trial.timed(id, id.equals("library 0") ? 100 : lucky ? 99 : 110);
        };
    Problem few = TASK.with(TASK.choices().subList(0, 3));
    assertThat(run.search(few).best().variant()).isEqualTo("library 0");
    assertThat(run.bench.waves.getLast()).hasSize(2);
    assertThat(recorded().attempts(0).search(few).best().variant()).isEqualTo("library 0");
  }

  @Test
  void aTemplateThatAlwaysCrashesDoesNotCostEveryTaskAProcess() {
    List<Choice> choices = new ArrayList<>(Landscape.template("user:wild", "1"));
    choices.addAll(TASK.choices());
    List<Problem> problems =
        IntStream.range(0, 30).mapToObj(i -> problem("t" + i, 64, 0.03).with(choices)).toList();
    Path file = folder.resolve("journal");
    List<Result> results = List.of();
    int crashes = 0;
    while (results.isEmpty()) {
      SearchRun run = new SearchRun().journal(file).attempts(200);
      run.bench.outcome =
          a -> {
            if (FamilyStatistics.isUsers(a.choice())) {
              throw new IllegalStateException("poisoned");
            }
            return Landscape.time(a);
          };
      try {
        results = run.search(problems);
      } catch (IllegalStateException _) {
        CrashJournal journal = new CrashJournal(file);
        journal.crashed(journal.running().orElseThrow(), "poisoned", Progress.NONE);
        assertThat(++crashes).isLessThan(10);
      }
    }
    assertThat(results).allMatch(result -> result.best().micros() != null);
  }

  @Test
  void theLimitOnATrialGrowsWithTheTasksTime() {
    assertThat(Stream.of(0.0, 1e4, 1e6, 1e7, Double.POSITIVE_INFINITY).map(CrashJournal::limit))
        .extracting(Duration::toSeconds)
        .containsExactly(5L, 15L, 60L, 300L, 30L);
  }

  @Test
  void problemsWithOneKeyShareASearch() {
    List<Result> results = new SearchRun().search(Collections.nCopies(2, TASK));
    assertThat(results).containsExactly(new SearchRun().search(TASK), new SearchRun().search(TASK));
    assertThat(Json.write(results)).contains("\"task\"", "\"best\"", "\"new_trials\"");
  }

  @Test
  void anUnknownStrategyIsRefused() {
    assertThatThrownBy(() -> new SearchRun().strategy("best").search(TASK))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("default, random, exhaustive");
  }
}
