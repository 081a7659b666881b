package io.lathe.internal.kernel.tune;

import io.lathe.internal.kernel.lower.Digest;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;

/** Where the search of one task stands. */
public final class TaskProgress {
  private static final double NANOSECOND = 1e-3;

  private final Problem problem;
  private final SequencedMap<String, List<Choice>> families = new LinkedHashMap<>();
  private final Map<String, Integer> ranks = new HashMap<>();
  private final SequencedMap<String, Trial> trials = new LinkedHashMap<>();
  private final Set<String> pending = new HashSet<>();
  private final Set<String> fresh = new HashSet<>();

  TaskProgress(Problem problem) {
    this.problem = problem;
    for (Choice choice : problem.choices()) {
      ranks.put(choice.id(), ranks.size());
      families.computeIfAbsent(choice.family(), _ -> new ArrayList<>()).add(choice);
    }
  }

  public Problem problem() {
    return problem;
  }

  /** Returns each family's choices, in its own order. */
  public List<List<Choice>> families() {
    return List.copyOf(families.values());
  }

  /** Returns whether a choice has neither been tried nor is about to be. */
  public boolean isOpen(Choice choice) {
    return !trials.containsKey(choice.id()) && !pending.contains(choice.id());
  }

  public Optional<Trial> trial(Choice choice) {
    return Optional.ofNullable(trials.get(choice.id()));
  }

  /** Returns a choice's time, or infinity if it has none. */
  public double time(Choice choice) {
    Trial trial = trials.get(choice.id());
    return trial == null ? Double.POSITIVE_INFINITY : trial.microsOrInfinity();
  }

  /** Returns the logarithm of one time over another. A clock can read 0 for a tiny kernel. */
  static double behind(double micros, double other) {
    return Math.log((micros + NANOSECOND) / (other + NANOSECOND));
  }

  /** Returns the trials so far, the fastest first. */
  public List<Trial> trials() {
    return trials.values().stream()
        .sorted(
            Comparator.comparingDouble(Trial::microsOrInfinity)
                .thenComparingInt(trial -> rank(trial.variant())))
        .toList();
  }

  /** Returns the best time so far, or infinity. */
  public double lead() {
    double lead = Double.POSITIVE_INFINITY;
    for (Trial trial : trials.values()) {
      lead = Math.min(lead, trial.microsOrInfinity());
    }
    return lead;
  }

  /** Returns how many choices have been tried, or are about to be. */
  int taken() {
    return trials.size() + pending.size();
  }

  /** Returns how many of them are this run's. */
  int takenNow() {
    return fresh.size() + pending.size();
  }

  boolean isWaiting() {
    return !pending.isEmpty();
  }

  int rank(String id) {
    return ranks.getOrDefault(id, -1);
  }

  Choice choice(String id) {
    return problem.choices().get(rank(id));
  }

  /** Returns whether a choice on record is still one of this task's, with the same code. */
  boolean has(Choice recorded) {
    return rank(recorded.id()) >= 0 && choice(recorded.id()).revision().equals(recorded.revision());
  }

  TrialBench.Attempt take(Choice choice) {
    if (isOpen(choice)) {
      pending.add(choice.id());
    }
    return new TrialBench.Attempt(problem, choice);
  }

  /** Opens again the choices that were taken, and then not tried. */
  void release() {
    pending.clear();
  }

  void add(Trial trial, boolean isNew) {
    pending.remove(trial.variant());
    if (trials.put(trial.variant(), trial) == null && isNew) {
      fresh.add(trial.variant());
    }
  }

  /** Returns a name for this space under a way of searching it. */
  String digest(String search) {
    StringBuilder text = new StringBuilder(search);
    families.forEach(
        (name, choices) ->
            text.append('\n').append(List.of(name, choices.getFirst().revision(), choices.size())));
    return Digest.of(text.toString());
  }

  Result result() {
    List<Trial> sorted = trials();
    Map<String, Integer> sizes = new LinkedHashMap<>();
    families.forEach((name, choices) -> sizes.put(name, choices.size()));
    return new Result(
        problem.key(),
        problem.description(),
        problem.count(),
        problem.share(),
        sorted.isEmpty() ? Trial.failed("", "there is nothing to choose from") : sorted.getFirst(),
        sorted,
        fresh.size(),
        sorted.size() - fresh.size(),
        problem.choices().size(),
        untuned().orElse(null),
        sizes);
  }

  private Optional<Trial> untuned() {
    return problem.choices().stream()
        .map(this::trial)
        .filter(trial -> trial.isEmpty() || trial.get().micros() != null)
        .findFirst()
        .flatMap(trial -> trial);
  }
}
