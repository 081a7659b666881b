package io.lathe.internal.kernel.tune;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The trials of all tasks and machines, for a search that has yet to make its own. */
final class Experience {
  /** Facts that are this far apart, in their logarithms, make tasks 1 apart. */
  private static final double FAR = 4;

  /** How far a task is from itself on another machine, or in another revision of the code. */
  private static final double ELSEWHERE = 0.3;

  private static final double NEAR = 2 * ELSEWHERE;

  /** Fewer trials say nothing about which choices are better. */
  private static final int MIN_TRIALS = 2;

  /** The trials of one family on one task, whose times can be compared. */
  static final class Series {
    private final Entry.Tried first;
    private final Map<String, Entry.Tried> trials = new LinkedHashMap<>();
    private final Map<String, Double> facts = new HashMap<>();

    private Series(Entry.Tried first) {
      this.first = first;
      first.task().facts().forEach((name, value) -> facts.put(name, magnitude(value)));
    }

    Collection<Entry.Tried> trials() {
      return trials.values();
    }

    private double best() {
      return trials().stream()
          .mapToDouble(tried -> tried.trial().microsOrInfinity())
          .min()
          .orElse(Double.POSITIVE_INFINITY);
    }

    double distance(Series other) {
      double sum = 0;
      for (Map.Entry<String, Double> fact : facts.entrySet()) {
        double apart = fact.getValue() - other.facts.getOrDefault(fact.getKey(), 0.0);
        sum += apart * apart;
      }
      boolean sameCode = first.choice().revision().equals(other.first.choice().revision());
      boolean sameMachine = first.machine().equals(other.first.machine());
      return Math.sqrt(sum) / FAR + (sameCode ? 0 : ELSEWHERE) + (sameMachine ? 0 : ELSEWHERE);
    }
  }

  /**
   * How a family did against others on another task.
   *
   * @param behind the logarithm of its best time over theirs
   */
  record Contest(double distance, double behind) {}

  private final String machine;
  private final Map<List<String>, Map<List<String>, Series>> byFamily = new HashMap<>();
  private int size;

  Experience(String machine) {
    this.machine = machine;
  }

  void add(Entry.Tried tried) {
    size++;
    byFamily
        .computeIfAbsent(kind(tried), _ -> new LinkedHashMap<>())
        .computeIfAbsent(name(tried), _ -> new Series(tried))
        .trials
        .put(tried.choice().id(), tried);
  }

  /** Returns how many trials have been added. */
  int size() {
    return size;
  }

  /** Returns an empty series that stands for a family on a task here. */
  Series here(Problem task, Choice any) {
    return new Series(new Entry.Tried(machine, 0, task, any, 0, 0, Trial.failed(any.id(), "")));
  }

  /** Returns the other series of the same family and pattern, the most similar first. */
  List<Series> like(Series own) {
    Map<Series, Double> distances = new LinkedHashMap<>();
    List<String> ownName = name(own.first);
    byFamily
        .getOrDefault(kind(own.first), Map.of())
        .forEach(
            (name, series) -> {
              if (series.trials.size() >= MIN_TRIALS && !name.equals(ownName)) {
                distances.put(series, own.distance(series));
              }
            });
    List<Series> nearest = new ArrayList<>(distances.keySet());
    nearest.sort(Comparator.comparingDouble(series -> distances.getOrDefault(series, 0.0)));
    return nearest;
  }

  /** Returns how a family did elsewhere against the family that leads a task without it. */
  List<Contest> contests(TaskProgress task, Choice any) {
    Choice rival =
        task.trials().stream()
            .filter(trial -> trial.micros() != null)
            .map(trial -> task.choice(trial.variant()))
            .filter(choice -> !choice.family().equals(any.family()))
            .findFirst()
            .orElse(null);
    if (rival == null) {
      return List.of();
    }
    Map<List<String>, Double> rivals = new HashMap<>();
    for (Series series : all(task, rival)) {
      rivals.merge(venue(series.first), series.best(), Math::min);
    }
    Series own = here(task.problem(), any);
    List<Contest> contests = new ArrayList<>();
    for (Series series : all(task, any)) {
      double theirs = rivals.getOrDefault(venue(series.first), Double.POSITIVE_INFINITY);
      double behind = TaskProgress.behind(series.best(), theirs);
      if (Double.isFinite(behind) && !name(series.first).equals(name(own.first))) {
        // The rival's time tells a task's size better than its facts do.
        double size = TaskProgress.behind(task.time(rival), theirs) / FAR;
        contests.add(new Contest(Math.hypot(own.distance(series), size), behind));
      }
    }
    return contests;
  }

  private Collection<Series> all(TaskProgress task, Choice any) {
    return byFamily
        .getOrDefault(List.of(task.problem().pattern(), any.family()), Map.of())
        .values();
  }

  private static List<String> venue(Entry.Tried tried) {
    return List.of(tried.machine(), tried.key());
  }

  /** Returns the choice that won on a nearly equal task, or on this one elsewhere. */
  Optional<Choice> precedent(TaskProgress task, Choice any) {
    Series own = here(task.problem(), any);
    return like(own).stream()
        .findFirst()
        .filter(series -> own.distance(series) <= NEAR)
        .flatMap(
            series ->
                series.trials().stream()
                    .map(Entry.Tried::trial)
                    .filter(trial -> trial.micros() != null)
                    .min(Comparator.comparingDouble(Trial::microsOrInfinity)))
        .filter(best -> task.rank(best.variant()) >= 0)
        .map(best -> task.choice(best.variant()));
  }

  /** Returns a logarithm that takes any number. */
  static double magnitude(double value) {
    return Double.isFinite(value) ? Math.copySign(Math.log(1 + Math.abs(value)), value) : 0;
  }

  private static List<String> kind(Entry.Tried tried) {
    return List.of(tried.task().pattern(), tried.choice().family());
  }

  private static List<String> name(Entry.Tried tried) {
    return List.of(tried.machine(), tried.key(), tried.choice().revision());
  }
}
