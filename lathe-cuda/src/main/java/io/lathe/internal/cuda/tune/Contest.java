package io.lathe.internal.cuda.tune;

import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.kernel.tune.Trial;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.PriorityQueue;

/** The search for one task: what has been tried, and what is worth trying next. */
final class Contest {
  /** A family this much slower than the leader in its first trials gets no more. */
  private static final double HOPELESS = 1.5;

  private static final int TRIALS_BEFORE_DROPPING = 2;

  private static final class Entrant {
    final String family;
    final Deque<Variant> untried;
    int started;

    Entrant(List<Variant> variants) {
      this.family = variants.getFirst().id().split(" ", 2)[0];
      this.untried = new ArrayDeque<>(variants);
    }
  }

  final Task task;
  final double share;
  private final List<Entrant> entrants = new ArrayList<>();
  private final List<Trial> trials = new ArrayList<>();
  private int started;

  /** Each of the {@code families} lists its variants, the most promising first. */
  Contest(Task task, double share, List<List<Variant>> families) {
    this.task = task;
    this.share = share;
    families.stream()
        .filter(variants -> !variants.isEmpty())
        .map(Entrant::new)
        .forEach(entrants::add);
  }

  /** Returns a queue whose head is the contest in which one more trial is worth most. */
  static PriorityQueue<Contest> queue(List<Contest> contests) {
    PriorityQueue<Contest> queue =
        new PriorityQueue<>(Comparator.comparingDouble(contest -> -contest.priority()));
    queue.addAll(contests);
    return queue;
  }

  /** Notes the variant that was built without being asked for: the reference. */
  void exclude(String id) {
    for (Entrant entrant : entrants) {
      if (entrant.untried.removeIf(variant -> variant.id().equals(id))) {
        entrant.started++;
      }
    }
  }

  /** Returns what one more trial is worth: the task's share, with diminishing returns. */
  private double priority() {
    return share / ((started + 1.0) * (started + 1.0));
  }

  int started() {
    return started;
  }

  /** Takes the next variant of the family that has had the fewest trials and is still in reach. */
  Optional<Variant> next() {
    Optional<Entrant> entrant =
        entrants.stream()
            .filter(e -> !e.untried.isEmpty() && !isHopeless(e))
            .min(Comparator.comparingInt(e -> e.started));
    entrant.ifPresent(
        e -> {
          e.started++;
          started++;
        });
    return entrant.map(e -> e.untried.removeFirst());
  }

  private boolean isHopeless(Entrant entrant) {
    List<Trial> own = trials.stream().filter(t -> t.variant().startsWith(entrant.family)).toList();
    double behind =
        own.isEmpty() ? 1 : best(own).microsOrInfinity() / best(trials).microsOrInfinity();
    return behind > (own.size() >= TRIALS_BEFORE_DROPPING ? HOPELESS : 2 * HOPELESS);
  }

  /** Records results. A variant that is timed again, beside newer ones, keeps its latest time. */
  void record(List<Trial> results) {
    for (Trial result : results) {
      trials.removeIf(trial -> trial.variant().equals(result.variant()));
      trials.add(result);
    }
  }

  TuningRecord result(Trial best) {
    List<Trial> sorted =
        trials.stream().sorted(Comparator.comparingDouble(Trial::microsOrInfinity)).toList();
    return new TuningRecord(task.key(), task.describe(), task.steps().size(), share, best, sorted);
  }

  static Trial best(List<Trial> among) {
    return among.stream().min(Comparator.comparingDouble(Trial::microsOrInfinity)).orElseThrow();
  }
}
