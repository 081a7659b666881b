package io.lathe.internal.kernel.tune;

import io.lathe.internal.kernel.tune.TrialBench.Attempt;
import io.lathe.internal.tuning.Tuning;
import io.lathe.plan.Progress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/** Chooses each task's variant by timing, in waves that a strategy fills. */
public final class VariantSearch {
  private static final String WORK = "Tuning kernels";

  /** After so many failures and no success, the other families go first. */
  private static final int FAILURES_BEFORE_MOVING_ON = 3;

  /** The search leaves this part of the budget to the play-offs, which may overrun it as much. */
  private static final double PLAY_OFF_PART = 0.04;

  private static final Duration SLOW_BUILD = Duration.ofSeconds(6);
  private static final Comparator<TaskProgress> BY_SHARE =
      Comparator.comparingDouble(task -> -task.problem().share());

  private static final double NEAR_TIE = 1.04;
  private static final int FINALISTS = 4;
  private static final int PLAY_OFF_ROUNDS = 3;

  /** In each round, a good choice can spread by one size. */
  private static final int EXCHANGE_ROUNDS = 3;

  private final TrialBench bench;
  private final Tuning tuning;
  private final Strategy strategy;
  private final TrialStore store;
  private final Budget budget;
  private final Progress progress;
  private final FamilyStatistics families = new FamilyStatistics();
  private final Map<String, TaskProgress> tasks = new LinkedHashMap<>();
  private Neighbours neighbours = new Neighbours(Map.of(), tasks);

  VariantSearch(
      TrialBench bench,
      Tuning tuning,
      Strategy strategy,
      TrialStore store,
      Budget budget,
      Progress progress) {
    this.bench = bench;
    this.tuning = tuning;
    this.strategy = strategy;
    this.store = store;
    this.budget = budget;
    this.progress = progress;
  }

  /**
   * Returns a result for each problem, in their order. Whatever the budget, each gets a timed
   * choice if any works: the best on record, or else its first that does. One that merges others
   * gets trials only within the budget.
   *
   * @throws io.lathe.error.BadInputException if there is no such strategy
   */
  public static List<Result> run(
      List<Problem> problems, TrialBench bench, Tuning tuning, Duration budget, Progress progress) {
    return run(problems, Map.of(), bench, tuning, budget, progress);
  }

  /**
   * Does the same for problems of which some are one operation at several sizes.
   *
   * @param neighbours for the key of such a problem, those of the next smaller and larger ones
   */
  public static List<Result> run(
      List<Problem> problems,
      Map<String, List<String>> neighbours,
      TrialBench bench,
      Tuning tuning,
      Duration budget,
      Progress progress) {
    VariantSearch search = of(bench, tuning, new Budget(budget, System::nanoTime), progress);
    search.neighbours = new Neighbours(neighbours, search.tasks);
    return search.run(problems);
  }

  static List<Result> run(
      List<Problem> problems, TrialBench bench, Tuning tuning, Budget budget, Progress progress) {
    return of(bench, tuning, budget, progress).run(problems);
  }

  private static VariantSearch of(
      TrialBench bench, Tuning tuning, Budget budget, Progress progress) {
    Strategy strategy =
        Strategy.named(tuning.strategy(), bench.machine(), 0, tuning.trials().isEmpty());
    TrialStore store = new TrialStore(bench.machine(), tuning, List.of(), progress);
    return new VariantSearch(bench, tuning, strategy, store, budget, progress);
  }

  /** Searches one problem with no limit on the time, as if {@code past} were on record. */
  public static void rehearse(
      Problem problem, TrialBench bench, Tuning tuning, long seed, List<Entry.Tried> past) {
    Strategy strategy = Strategy.named(tuning.strategy(), bench.machine(), seed, true);
    TrialStore store = new TrialStore(bench.machine(), tuning, past, Progress.NONE);
    Budget endless = new Budget(Duration.ofDays(1), () -> 0);
    new VariantSearch(bench, tuning, strategy, store, endless, Progress.NONE).run(List.of(problem));
  }

  List<Result> run(List<Problem> problems) {
    budget.report(WORK, progress);
    problems.forEach(
        problem -> tasks.computeIfAbsent(problem.key(), _ -> new TaskProgress(problem)));
    store.recall(tasks.values());
    List<TaskProgress> open =
        new ArrayList<>(
            tasks.values().stream()
                .filter(task -> isWanted(task) && !store.hasEnded(task, manner()))
                .sorted(BY_SHARE)
                .toList());
    store.trials().forEach(this::learn);
    secure();
    if (neighbours.isEmpty()) {
      introduce(open, (task, head) -> !strategy.foresees(task, head));
    } else {
      introduce(neighbours.everyOther(open), (_, _) -> true);
      introduce(open, (task, head) -> !neighbours.haveBeaten(task, head));
    }

    explore(open);
    for (int round = 0; round < EXCHANGE_ROUNDS; round++) {
      exchange();
    }
    playOff();
    // Whoever asks for a sweep wants all of its trials.
    if (strategy.adapts()) {
      store.tidy();
    }
    budget.finish(WORK, progress);
    return problems.stream().map(problem -> standing(problem).result()).toList();
  }

  private void learn(Entry.Tried tried) {
    strategy.learn(tried);
    if (tried.machine().equals(bench.machine())) {
      families.learn(tried);
    }
  }

  private TaskProgress standing(Problem problem) {
    return Objects.requireNonNull(tasks.get(problem.key()));
  }

  private boolean isWanted(TaskProgress task) {
    return tuning.tasks().isEmpty()
        || tuning.tasks().stream().anyMatch(task.problem().key()::startsWith);
  }

  private String manner() {
    return tuning.strategy() + " " + tuning.trials().orElse(-1);
  }

  private int room(TaskProgress task) {
    return Math.max(0, tuning.trials().orElse(Integer.MAX_VALUE) - task.takenNow());
  }

  private boolean isOver() {
    return budget.isSpent(1 - PLAY_OFF_PART);
  }

  /** Gives each task a choice that works. */
  private void secure() {
    List<Attempt> wave;
    do {
      wave = new ArrayList<>();
      for (TaskProgress task : tasks.values()) {
        if (Double.isInfinite(task.lead()) && !task.problem().isOptional()) {
          fallback(task).map(task::take).ifPresent(wave::add);
        }
      }
    } while (launch(wave, () -> false));
  }

  private Optional<Choice> fallback(TaskProgress task) {
    return Stream.concat(
            task.families().stream()
                .filter(family -> !families.isSuspect(family.getFirst()))
                .flatMap(family -> family.stream().limit(FAILURES_BEFORE_MOVING_ON)),
            task.problem().choices().stream())
        .filter(task::isOpen)
        .findFirst();
  }

  /** Tries the head of each family that is a user's or wanted, so that none loses unseen. */
  private void introduce(List<TaskProgress> open, BiPredicate<TaskProgress, Choice> wanted) {
    List<Attempt> wave = new ArrayList<>();
    for (boolean users : new boolean[] {true, false}) {
      for (TaskProgress task : open) {
        for (List<Choice> family : task.families()) {
          Choice head = family.getFirst();
          if (FamilyStatistics.isUsers(head) == users
              && !families.isSuspect(head)
              && !FamilyStatistics.isSlowToBuild(head)
              && !isOver()
              && task.isOpen(head)
              && room(task) > 0
              && (users || wanted.test(task, head))) {
            wave.add(task.take(head));
          }
        }
      }
    }
    launch(wave, this::isOver);
  }

  private void explore(List<TaskProgress> open) {
    Waves waves =
        new Waves(strategy, threads(), neighbours.isEmpty() ? 0 : 2 * open.size(), this::room);
    List<TaskProgress> late = new ArrayList<>();
    while (!open.isEmpty() && !isOver()) {
      List<Attempt> wave = waves.next(open);
      List<TaskProgress> drained = open.stream().filter(waves::hasEnded).toList();
      open.removeAll(drained);
      late.addAll(drained);
      late.removeIf(this::tryToEnd);
      launch(wave, this::isOver);
    }
    late.sort(BY_SHARE);
    while (!late.isEmpty() && budget.lasts(SLOW_BUILD) && launch(slowWave(late), this::isOver)) {
      late.removeIf(this::tryToEnd);
    }
  }

  /** Tries the leaders of each task's neighbours. They are compiled, so this needs no budget. */
  private void exchange() {
    List<Attempt> wave = new ArrayList<>();
    for (TaskProgress task : tasks.values().stream().filter(this::isWanted).toList()) {
      for (Choice leader : neighbours.leaders(task)) {
        if (task.isOpen(leader) && room(task) > 0) {
          wave.add(task.take(leader));
        }
      }
    }
    launch(wave, () -> false);
  }

  private boolean tryToEnd(TaskProgress task) {
    boolean ends = slowBuilds(task).findAny().isEmpty();
    if (ends) {
      store.end(task, manner());
    }
    return ends;
  }

  private Stream<Choice> slowBuilds(TaskProgress task) {
    return strategy.slowBuilds(task).stream().limit(room(task));
  }

  private List<Attempt> slowWave(List<TaskProgress> late) {
    List<Attempt> wave = new ArrayList<>();
    late.forEach(
        task ->
            slowBuilds(task)
                .limit(threads() - wave.size())
                .forEach(choice -> wave.add(task.take(choice))));
    return wave;
  }

  private int threads() {
    return Math.max(1, bench.parallelism());
  }

  /** Times again, side by side, the choices that noise or drift could have put in the lead. */
  private void playOff() {
    Set<List<String>> retimed = new HashSet<>();
    for (int round = 0; round < PLAY_OFF_ROUNDS && !budget.isSpent(1); round++) {
      List<Attempt> wave = new ArrayList<>();
      for (TaskProgress task : tasks.values()) {
        double limit = NEAR_TIE * task.lead();
        List<Trial> trials = task.trials();
        String key = task.problem().key();
        if (task.takenNow() == 0
            || Double.isInfinite(limit)
            || retimed.contains(List.of(key, trials.getFirst().variant()))) {
          continue;
        }
        // A leader by default, as the finalists came out slower, has to face them too.
        List<String> finalists =
            trials.stream()
                .filter(
                    t ->
                        t.microsOrInfinity() <= limit
                            || retimed.contains(List.of(key, t.variant())))
                .filter(t -> t.micros() != null)
                .limit(FINALISTS)
                .map(Trial::variant)
                .toList();
        if (finalists.size() > 1) {
          finalists.forEach(id -> retimed.add(List.of(key, id)));
          finalists.forEach(id -> wave.add(task.take(task.choice(id))));
        }
      }
      launch(wave, () -> budget.isSpent(1 + PLAY_OFF_PART));
    }
    // A choice can fail when it is timed again.
    secure();
  }

  /** Runs a wave, and returns whether anything came of it. */
  private boolean launch(List<Attempt> wave, BooleanSupplier isOver) {
    if (wave.isEmpty()) {
      return false;
    }
    List<Entry.Tried> results = new ArrayList<>();
    bench.run(
        wave,
        new TrialBench.Observer() {
          @Override
          public boolean isOver() {
            return isOver.getAsBoolean();
          }

          @Override
          public void starting(Attempt attempt) {
            store.start(standing(attempt.problem()), attempt.choice());
          }

          @Override
          public void finished(Attempt attempt, Trial trial) {
            results.add(store.finish(standing(attempt.problem()), attempt.choice(), trial));
            budget.report(WORK, progress);
          }
        });
    wave.forEach(attempt -> standing(attempt.problem()).release());
    results.forEach(this::learn);
    return !results.isEmpty();
  }
}
