package io.lathe.internal.cuda.tune;

import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.Workers;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Problems;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.tune.Choice;
import io.lathe.internal.kernel.tune.Problem;
import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.kernel.tune.Search;
import io.lathe.internal.kernel.tune.Trial;
import io.lathe.internal.tuning.Tuning;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Chooses each task's variant: by trials of it alone, and then within the whole plan. */
public final class Tuner {
  /**
   * A baseline picks among the libraries' first proposals, as a framework's benchmark mode does.
   */
  private static final Tuning BASELINE =
      new Tuning(
          List.of(), Optional.empty(), "default", OptionalInt.of(4), List.of(), Optional.empty());

  /** A variant that was this much slower by itself has no chance in the plan. */
  private static final double WITHIN_REACH = 1.35;

  /** The part of the budget that is kept for the whole plan. */
  private static final int WHOLE_PLAN_DIVISOR = 5;

  private static final Duration MAX_WHOLE_PLAN = Duration.ofSeconds(10);

  /**
   * What came of tuning.
   *
   * @param choices the variant to use for each task's key, which the whole plan has the last word
   *     on
   */
  public record Tuned(List<Result> results, Map<String, String> choices) {}

  private Tuner() {}

  /** Times each task in its best variant on record, or else in its untuned one. */
  public static List<Result> time(
      Backend backend, List<Task> tasks, Tuning tuning, Progress progress) {
    try (CudaBench bench = new CudaBench(backend)) {
      List<Problem> problems = Workers.map(tasks, task -> bench.problem(task, 0));
      return Search.run(problems, bench, tuning, Duration.ZERO, progress);
    }
  }

  /** Tunes the schedules' tasks. Without a profile, they are weighed by their untuned times. */
  public static Tuned tune(
      Backend backend,
      List<Schedule> schedules,
      Profile profile,
      Tuning tuning,
      Duration budget,
      Progress progress) {
    boolean fuses = backend.catalog().style().fuses();
    List<Task> tasks = Task.of(schedules);
    Duration kept =
        fuses
            ? Collections.min(List.of(budget.dividedBy(WHOLE_PLAN_DIVISOR), MAX_WHOLE_PLAN))
            : Duration.ZERO;
    ToDoubleFunction<Task> share =
        fuses && profile.entries().isEmpty() && budget.isPositive()
            ? shares(backend, tasks, progress)
            : task -> Problems.share(task, profile);
    List<Problem> problems;
    List<Result> results;
    try (CudaBench bench = new CudaBench(backend)) {
      problems = Workers.map(tasks, task -> bench.problem(task, share.applyAsDouble(task)));
      results =
          Search.run(problems, bench, fuses ? tuning : BASELINE, budget.minus(kept), progress);
    }
    Map<String, String> choices = new HashMap<>();
    for (Result result : results) {
      if (result.best().micros() == null) {
        throw new CudaException(
            "no kernel works for " + result.task() + ": " + result.best().problem());
      }
      choices.put(result.key(), result.best().variant());
    }
    // A search of some tasks only is for the records, and leaves the others untuned.
    if (fuses && tuning.tasks().isEmpty()) {
      for (Schedule schedule : schedules) {
        confirm(backend, schedule, problems, results, choices, kept.dividedBy(schedules.size()));
      }
    }
    return new Tuned(results, choices);
  }

  private static ToDoubleFunction<Task> shares(
      Backend backend, List<Task> tasks, Progress progress) {
    // A user's kernel runs only where a crash can be survived.
    List<Task> ours =
        tasks.stream()
            .filter(
                t ->
                    backend.catalog().candidates(t.operation()).stream()
                        .anyMatch(v -> !Template.isUsers(v.id())))
            .toList();
    Map<String, Double> micros =
        time(backend, ours, Tuning.DEFAULT, progress).stream()
            .filter(result -> result.best().micros() != null)
            .collect(Collectors.toMap(Result::key, r -> r.count() * r.best().microsOrInfinity()));
    double total = micros.values().stream().mapToDouble(Double::doubleValue).sum();
    return task ->
        micros.containsKey(task.key()) ? micros.get(task.key()) / total : 1.0 / tasks.size();
  }

  /**
   * Lets each task's close rivals challenge its choice while there is time, and then the untuned
   * plan challenge all of them together.
   */
  private static void confirm(
      Backend backend,
      Schedule schedule,
      List<Problem> problems,
      List<Result> results,
      Map<String, String> choices,
      Duration time) {
    Map<String, String> untuned = new HashMap<>();
    List<Map<String, String>> rivals = new ArrayList<>();
    IntStream.range(0, results.size())
        .boxed()
        .sorted(
            Comparator.comparingDouble(
                i -> -results.get(i).count() * results.get(i).best().microsOrInfinity()))
        .forEach(
            i -> {
              Result result = results.get(i);
              String first = untuned(problems.get(i), result);
              untuned.put(result.key(), first);
              rivals(result, first).forEach(id -> rivals.add(Map.of(result.key(), id)));
            });
    if (untuned.equals(choices) && (rivals.isEmpty() || time.isZero())) {
      return;
    }
    try (Instruments instruments = new Instruments(backend);
        WholePlan plan = new WholePlan(backend, instruments, schedule, choices)) {
      long deadline = System.nanoTime() + time.toNanos();
      for (Map<String, String> rival : rivals) {
        if (System.nanoTime() - deadline < 0 && plan.adopts(rival)) {
          choices.putAll(rival);
        }
      }
      Set<String> own =
          Task.of(List.of(schedule)).stream().map(Task::key).collect(Collectors.toSet());
      untuned
          .entrySet()
          .removeIf(e -> !own.contains(e.getKey()) || e.getValue().equals(choices.get(e.getKey())));
      if (plan.adopts(untuned)) {
        choices.putAll(untuned);
      }
    }
  }

  /** Returns the most preferred variant that is known to work. */
  private static String untuned(Problem problem, Result result) {
    Set<String> working =
        result.trials().stream()
            .filter(trial -> trial.micros() != null)
            .map(Trial::variant)
            .collect(Collectors.toSet());
    return problem.choices().stream()
        .map(Choice::id)
        .filter(working::contains)
        .findFirst()
        .orElseThrow();
  }

  /** Returns those within reach of: the untuned variant, each family's best, and the runner-up. */
  static List<String> rivals(Result result, String untuned) {
    Set<String> families = new HashSet<>();
    List<String> rivals = new ArrayList<>();
    List<Trial> trials = result.trials();
    for (int rank = 0; rank < trials.size(); rank++) {
      String id = trials.get(rank).variant();
      boolean notable = families.add(id.split(" ", 2)[0]) || rank == 1 || id.equals(untuned);
      if (notable
          && !id.equals(result.best().variant())
          && trials.get(rank).microsOrInfinity()
              <= WITHIN_REACH * result.best().microsOrInfinity()) {
        rivals.add(id);
      }
    }
    return rivals;
  }
}
