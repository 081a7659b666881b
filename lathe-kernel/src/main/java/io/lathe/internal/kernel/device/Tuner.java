package io.lathe.internal.kernel.device;

import io.lathe.internal.kernel.lower.Merged;
import io.lathe.internal.kernel.lower.Merges;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Problems;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.kernel.tune.Problem;
import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.kernel.tune.VariantSearch;
import io.lathe.internal.tuning.Tuning;
import io.lathe.internal.util.Parallel;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Chooses each task's variant: by trials of it alone, and then within the whole plan. */
public final class Tuner {
  /**
   * A baseline picks among the libraries' first proposals, as a framework's benchmark mode does.
   */
  private static final Tuning BASELINE =
      new Tuning(
          List.of(), Optional.empty(), "default", OptionalInt.of(4), List.of(), Optional.empty());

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
      TargetDevice device, List<Task> tasks, Tuning tuning, Progress progress) {
    return search(device, tasks, _ -> 0, tuning, Duration.ZERO, progress);
  }

  /** Spends a budget on trials of each task by itself, in proportion to their shares. */
  public static List<Result> search(
      TargetDevice device,
      List<Task> tasks,
      ToDoubleFunction<Task> share,
      Tuning tuning,
      Duration budget,
      Progress progress) {
    List<Result> results;
    try (TargetDevice.TaskBench bench = device.bench()) {
      List<Problem> problems = problems(bench, device.catalog(), tasks, share);
      results = VariantSearch.run(problems, bench, tuning, budget, progress);
    }
    return IntStream.range(0, tasks.size())
        .mapToObj(i -> orLastResort(device, tasks.get(i), results.get(i)))
        .toList();
  }

  /** A library may propose engines and then have each declined, as for the workspace it wants. */
  private static Result orLastResort(TargetDevice device, Task task, Result result) {
    if (task.operation() instanceof Merged || result.best().micros() != null) {
      return result;
    }
    List<Variant> resorts = device.catalog().lastResorts(task.operation());
    // A library that accepts a task and then fails in every trial is broken, which must show.
    if (resorts.isEmpty() || device.libraryAccepts(task)) {
      return result;
    }
    try (TargetDevice.TaskBench bench = device.bench()) {
      List<Problem> alone = List.of(bench.problem(task, 0, resorts));
      Result slow =
          VariantSearch.run(alone, bench, Tuning.DEFAULT, Duration.ZERO, Progress.NONE).getFirst();
      return slow.best().micros() == null ? result : slow;
    }
  }

  /** Tunes the schedules' tasks. Without a profile, they are weighed by their untuned times. */
  public static Tuned tune(
      TargetDevice device,
      List<Schedule> schedules,
      Profile profile,
      Tuning tuning,
      Duration budget,
      Progress progress) {
    boolean fuses = device.catalog().style().fuses();
    List<Task> tasks = Task.of(schedules);
    Duration kept =
        fuses
            ? Collections.min(List.of(budget.dividedBy(WHOLE_PLAN_DIVISOR), MAX_WHOLE_PLAN))
            : Duration.ZERO;
    ToDoubleFunction<Task> share =
        fuses && profile.entries().isEmpty() && budget.isPositive()
            ? shares(device, tasks, progress)
            : task -> Problems.share(task, profile);
    List<Merges> merges = schedules.stream().map(device.catalog()::merges).toList();
    List<Task> all = withMerged(tasks, merges);
    List<Result> results =
        search(device, all, share, fuses ? tuning : BASELINE, budget.minus(kept), progress);
    results.subList(0, tasks.size()).forEach(result -> requireKernel(device, result));
    TrialChoices verdicts = new TrialChoices(results, _ -> true);
    Map<String, String> choices = verdicts.choices(merges);
    // A search of some tasks only is for the records, and leaves the others untuned.
    for (int i = 0; fuses && tuning.tasks().isEmpty() && i < schedules.size(); i++) {
      Duration time = kept.dividedBy(schedules.size());
      choices = confirm(device, schedules.get(i), merges.get(i), verdicts, choices, time);
    }
    return new Tuned(verdicts.inPlan(merges, choices), choices);
  }

  /**
   * Returns the choices for size classes, by trials of each task alone, as the classes are too many
   * to be timed whole. A task that has but one variant gets no trial and no choice.
   *
   * @param device has the classes' {@link SizeClasses#forTrials catalog}
   */
  public static Map<String, String> tune(
      TargetDevice device,
      SizeClasses classes,
      Profile profile,
      Tuning tuning,
      Duration budget,
      Progress progress) {
    Catalog catalog = device.catalog();
    List<Merges> merges = Parallel.map(classes.schedules(), catalog::merges);
    List<Task> tasks = withMerged(Task.of(classes.schedules()), merges);
    try (TargetDevice.TaskBench bench = device.bench()) {
      List<Problem> problems =
          problems(bench, catalog, tasks, task -> Problems.share(task, profile)).stream()
              .filter(problem -> problem.choices().size() > 1 || problem.isOptional())
              .toList();
      List<Result> results =
          VariantSearch.run(problems, classes.neighbours(), bench, tuning, budget, progress);
      IntStream.range(0, problems.size())
          .filter(i -> !problems.get(i).isOptional())
          .forEach(i -> requireKernel(device, results.get(i)));
      return new TrialChoices(results, _ -> true).choices(merges);
    }
  }

  private static List<Task> withMerged(List<Task> tasks, List<Merges> merges) {
    List<Step> merged =
        merges.stream().flatMap(each -> each.all().stream()).map(Merges.Merge::step).toList();
    return Stream.concat(tasks.stream(), Task.ofSteps(merged).stream()).toList();
  }

  private static List<Problem> problems(
      TargetDevice.TaskBench bench,
      Catalog catalog,
      List<Task> tasks,
      ToDoubleFunction<Task> share) {
    return Parallel.map(
        tasks,
        task ->
            bench.problem(task, share.applyAsDouble(task), catalog.candidates(task.operation())));
  }

  /** Ends a build that has a task for which no variant works. */
  public static void requireKernel(TargetDevice device, Result result) {
    if (result.best().micros() == null) {
      throw device.failure("no kernel works for " + result.task() + ": " + result.best().problem());
    }
  }

  private static ToDoubleFunction<Task> shares(
      TargetDevice device, List<Task> tasks, Progress progress) {
    // A user's kernel runs only where a crash can be survived.
    List<Task> ours =
        tasks.stream()
            .filter(
                t ->
                    device.catalog().candidates(t.operation()).stream()
                        .anyMatch(v -> !Template.isUsers(v.id())))
            .toList();
    Map<String, Double> micros =
        time(device, ours, Tuning.DEFAULT, progress).stream()
            .filter(result -> result.best().micros() != null)
            .collect(Collectors.toMap(Result::key, r -> r.count() * r.best().microsOrInfinity()));
    double total = micros.values().stream().mapToDouble(Double::doubleValue).sum();
    Map<String, Double> perStep = new HashMap<>();
    for (Task task : tasks) {
      double share =
          micros.containsKey(task.key()) ? micros.get(task.key()) / total : 1.0 / tasks.size();
      perStep.put(task.key(), share / task.steps().size());
    }
    return task ->
        task.steps().size()
            * (task.operation() instanceof Merged m ? m.parts() : List.of(task.operation()))
                .stream().mapToDouble(part -> perStep.getOrDefault(Task.key(part), 0.0)).sum();
  }

  /**
   * Lets each task's close rivals challenge its choice while there is time, and then the untuned
   * plan challenge all of them together.
   */
  private static Map<String, String> confirm(
      TargetDevice device,
      Schedule schedule,
      Merges merges,
      TrialChoices verdicts,
      Map<String, String> given,
      Duration time) {
    List<TrialChoices.Rival> rivals = verdicts.rivals(merges, given);
    if (verdicts.untuned(merges, given).equals(given) && (rivals.isEmpty() || time.isZero())) {
      return given;
    }
    try (WholePlans<?> plans = device.wholePlans(schedule);
        WholePlanTrial<?> trial =
            new WholePlanTrial<>(plans, WholePlanTrial.Rule.CLEARLY_FASTER, given)) {
      long deadline = System.nanoTime() + time.toNanos();
      for (TrialChoices.Rival rival : rivals) {
        if (System.nanoTime() - deadline < 0) {
          trial.adopts(rival.in(trial.choices()));
        }
      }
      trial.adopts(verdicts.untuned(merges, trial.choices()));
      return trial.choices();
    }
  }
}
