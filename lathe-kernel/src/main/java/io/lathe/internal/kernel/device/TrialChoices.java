package io.lathe.internal.kernel.device;

import io.lathe.internal.kernel.lower.Merges;
import io.lathe.internal.kernel.lower.Merges.Merge;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.kernel.tune.Trial;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** What the trials of tasks by themselves say about a plan. */
public final class TrialChoices {
  /** What was this much slower by itself has no chance in the plan. */
  private static final double WITHIN_REACH = 1.35;

  /** Another variant for a task, or with none, that its steps run apart. */
  record Rival(String key, Optional<String> variant) {
    Map<String, String> in(Map<String, String> choices) {
      Map<String, String> changed = new HashMap<>(choices);
      changed.compute(key, (_, _) -> variant.orElse(null));
      return changed;
    }
  }

  private final Map<String, Result> results = new LinkedHashMap<>();
  private final Predicate<String> allowed;

  /** Looks only at the variants whose ids are {@code allowed}. */
  public TrialChoices(List<Result> results, Predicate<String> allowed) {
    results.forEach(result -> this.results.put(result.key(), result));
    this.allowed = allowed;
  }

  /** Returns each task's fastest variant, and those of the merges that beat their parts. */
  public Map<String, String> choices(List<Merges> schedules) {
    Map<String, String> choices = new HashMap<>();
    results.keySet().forEach(key -> best(key).ifPresent(best -> choices.put(key, best.variant())));
    for (Merges merges : schedules) {
      for (Merge merge : merges.all()) {
        if (micros(merge.key()) >= apart(merges, merge, choices)) {
          choices.remove(merge.key());
        }
      }
    }
    return choices;
  }

  /** Returns what may do better in the plan than the choices, for the largest tasks first. */
  List<Rival> rivals(Merges merges, Map<String, String> choices) {
    Map<String, Merge> byKey = new HashMap<>();
    merges.all().forEach(merge -> byKey.put(merge.key(), merge));
    List<Rival> rivals = new ArrayList<>();
    for (Result result :
        results.values().stream()
            .filter(result -> result.best().micros() != null)
            .sorted(Comparator.comparingDouble(result -> -result.count() * micros(result.key())))
            .toList()) {
      String key = result.key();
      Merge merge = byKey.get(key);
      if (merge != null
          && Math.abs(Math.log(micros(key) / apart(merges, merge, choices)))
              <= Math.log(WITHIN_REACH)) {
        Optional<String> merged = Optional.of(result.best().variant());
        rivals.add(new Rival(key, choices.containsKey(key) ? Optional.empty() : merged));
      }
      if (choices.containsKey(key)) {
        rivals(result).forEach(id -> rivals.add(new Rival(key, Optional.of(id))));
      }
    }
    return rivals;
  }

  /** Returns those within reach of: the untuned variant, each family's best, and the runner-up. */
  static List<String> rivals(Result result) {
    Set<String> families = new HashSet<>();
    List<String> rivals = new ArrayList<>();
    List<Trial> trials = result.trials();
    for (int rank = 0; rank < trials.size(); rank++) {
      Trial trial = trials.get(rank);
      String id = trial.variant();
      boolean notable =
          families.add(id.split(" ", 2)[0]) || rank == 1 || trial.equals(result.untuned());
      if (notable
          && !id.equals(result.best().variant())
          && trial.microsOrInfinity() <= WITHIN_REACH * result.best().microsOrInfinity()) {
        rivals.add(id);
      }
    }
    return rivals;
  }

  /** Returns the choices, with a schedule's own steps apart and as they are without tuning. */
  public Map<String, String> untuned(Merges merges, Map<String, String> choices) {
    Map<String, String> untuned = merges.apart(choices);
    for (Task task : Task.ofSteps(merges.arrange(_ -> false))) {
      untuned(task.key()).ifPresent(trial -> untuned.put(task.key(), trial.variant()));
    }
    return untuned;
  }

  /**
   * Returns the results of the tasks that had a trial, with their steps counted as the plan runs
   * them. Without tuning, a merge's steps run apart.
   */
  List<Result> inPlan(List<Merges> schedules, Map<String, String> choices) {
    Map<String, Integer> counts = new HashMap<>();
    Map<String, Optional<Trial>> apart = new HashMap<>();
    for (Merges merges : schedules) {
      merges
          .arrange(choices::containsKey)
          .forEach(step -> counts.merge(Task.key(step.operation()), 1, Integer::sum));
      for (Merge merge : merges.all()) {
        double micros =
            merges.without(merge, _ -> false).stream()
                .map(step -> untuned(Task.key(step.operation())))
                .mapToDouble(trial -> trial.map(Trial::microsOrInfinity).orElse(Double.NaN))
                .sum();
        apart.put(
            merge.key(),
            Double.isFinite(micros) ? Optional.of(Trial.timed("apart", micros)) : Optional.empty());
      }
    }
    return results.values().stream()
        .filter(result -> !result.trials().isEmpty())
        .map(
            result ->
                result.inPlan(
                    counts.getOrDefault(result.key(), 0),
                    apart.getOrDefault(result.key(), untuned(result.key())).orElse(null)))
        .toList();
  }

  private Optional<Trial> untuned(String key) {
    return Optional.ofNullable(results.get(key)).map(Result::untuned);
  }

  private double apart(Merges merges, Merge merge, Map<String, String> choices) {
    return merges.without(merge, choices::containsKey).stream()
        .mapToDouble(step -> micros(Task.key(step.operation())))
        .sum();
  }

  private double micros(String key) {
    return best(key).map(Trial::microsOrInfinity).orElse(Double.POSITIVE_INFINITY);
  }

  private Optional<Trial> best(String key) {
    return Optional.ofNullable(results.get(key)).stream()
        .flatMap(result -> result.trials().stream())
        .filter(trial -> trial.micros() != null && allowed.test(trial.variant()))
        .findFirst();
  }
}
