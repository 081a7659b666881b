package io.lathe.internal.kernel.tune;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Goes down a library's list of engines. They have no features, so all that can be learned is how
 * often each place in the list has beaten the head on other tasks.
 */
final class EngineProposer implements TrialProposer {
  /** With no experience, each place is taken to be this much slower than the one before. */
  private static final double DECLINE = 0.015;

  private static final double DEVIATION = 0.1;

  /** That guess weighs as much as this many tasks. */
  private static final double PRIOR_TASKS = 2;

  private static final int RELATED_TASKS = 12;

  /** A place that did well elsewhere may go before others, among so many open ones. */
  private static final int LOOK_AHEAD = 4;

  private final TaskProgress task;
  private final List<Choice> family;
  private final Experience experience;
  private final Deque<Integer> open = new ArrayDeque<>();

  /** For each place, how far it was behind the head on other tasks. */
  private final Map<Integer, List<Double>> precedents = new HashMap<>();

  private double head;
  private double best;

  EngineProposer(TaskProgress task, List<Choice> family, Experience experience) {
    this.task = task;
    this.family = family;
    this.experience = experience;
  }

  @Override
  public void update() {
    open.clear();
    head = Double.POSITIVE_INFINITY;
    best = Double.POSITIVE_INFINITY;
    for (int place = 0; place < family.size(); place++) {
      Choice choice = family.get(place);
      if (task.isOpen(choice) && !FamilyStatistics.isSlowToBuild(choice)) {
        open.add(place);
      }
      head = Double.isFinite(head) ? head : task.time(choice);
      best = Math.min(best, task.time(choice));
    }
    precedents.clear();
    if (!open.isEmpty()) {
      experience.like(experience.here(task.problem(), family.getFirst())).stream()
          .limit(RELATED_TASKS)
          .forEach(this::recall);
    }
  }

  private void recall(Experience.Series series) {
    Entry.Tried first =
        series.trials().stream().min(Comparator.comparingInt(Entry.Tried::rank)).orElseThrow();
    Double micros = first.trial().micros();
    if (micros != null) {
      for (Entry.Tried tried : series.trials()) {
        precedents
            .computeIfAbsent(tried.rank() - first.rank(), _ -> new ArrayList<>())
            .add(TaskProgress.behind(tried.trial().microsOrInfinity(), micros));
      }
    }
  }

  @Override
  public Optional<Offer> offer() {
    return open.stream()
        .limit(LOOK_AHEAD)
        .map(place -> new Offer(family.get(place), gain(place)))
        .max(Comparator.comparingDouble(Offer::gain));
  }

  private double gain(int place) {
    if (Double.isInfinite(best)) {
      return Gaussian.expectedGain(0, DECLINE * place, DEVIATION);
    }
    double guess =
        Gaussian.expectedGain(TaskProgress.behind(task.lead(), best), DECLINE * place, DEVIATION);
    double target = TaskProgress.behind(task.lead(), head);
    List<Double> seen = precedents.getOrDefault(place, List.of());
    double gained = seen.stream().mapToDouble(behind -> Math.max(0, target - behind)).sum();
    return (PRIOR_TASKS * guess + gained) / (PRIOR_TASKS + seen.size());
  }

  @Override
  public void accept(Choice choice) {
    open.remove(family.indexOf(choice));
  }
}
