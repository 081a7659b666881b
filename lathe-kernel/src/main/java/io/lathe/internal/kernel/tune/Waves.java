package io.lathe.internal.kernel.tune;

import io.lathe.internal.kernel.tune.TrialBench.Attempt;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.function.ToIntFunction;

/** Divides each wave among the tasks, by their shares. */
final class Waves {
  /** Threads idle while a wave's last compilations end, so each gets several. */
  private static final int ROUNDS = 4;

  private static final int ROUNDS_OF_A_SWEEP = 16;

  /** With few tasks, longer waves would spend many trials before anything is learned from them. */
  private static final int TRIALS_PER_TASK = 4;

  /** A task that the profile does not mention still counts for this much of the whole. */
  private static final double MIN_SHARE = 1e-3;

  private final Strategy strategy;
  private final int threads;
  private final int least;
  private final ToIntFunction<TaskProgress> room;
  private final Set<TaskProgress> drained = new HashSet<>();

  /**
   * A task gets no more trials than it has {@code room} for.
   *
   * @param least the size of a wave at least, for tasks that share most of their compilations
   */
  Waves(Strategy strategy, int threads, int least, ToIntFunction<TaskProgress> room) {
    this.strategy = strategy;
    this.threads = threads;
    this.least = least;
    this.room = room;
  }

  /** Takes the next choices of the tasks. What one task has no use for goes to the others. */
  List<Attempt> next(List<TaskProgress> open) {
    int rounds =
        strategy.adapts()
            ? Math.clamp(TRIALS_PER_TASK * (long) open.size() / threads, 1, ROUNDS)
            : ROUNDS_OF_A_SWEEP;
    int size = Math.max(rounds * threads, least);
    drained.clear();
    List<Attempt> wave = new ArrayList<>();
    List<TaskProgress> hungry = new ArrayList<>(open);
    while (wave.size() < size && !hungry.isEmpty()) {
      List<Map.Entry<TaskProgress, Integer>> quotas =
          List.copyOf(quotas(hungry, size - wave.size()).entrySet());
      // The compiler's threads are idle meanwhile.
      List<List<Choice>> proposals =
          quotas.parallelStream().map(quota -> propose(quota.getKey(), quota.getValue())).toList();
      for (int i = 0; i < quotas.size(); i++) {
        TaskProgress task = quotas.get(i).getKey();
        proposals.get(i).forEach(choice -> wave.add(task.take(choice)));
        if (proposals.get(i).size() < quotas.get(i).getValue()) {
          drained.add(task);
        }
      }
      hungry.removeAll(drained);
    }
    return wave;
  }

  private List<Choice> propose(TaskProgress task, int quota) {
    int most = Math.min(quota, room.applyAsInt(task));
    return most == 0 ? List.of() : strategy.propose(task, most);
  }

  /** Returns whether a task was offered a place in the last wave, and had no use for any. */
  boolean hasEnded(TaskProgress task) {
    return drained.contains(task) && !task.isWaiting();
  }

  /** Gives each place to the task that has the fewest trials for its share. */
  private static Map<TaskProgress, Integer> quotas(List<TaskProgress> tasks, int places) {
    Map<TaskProgress, Integer> quotas = new LinkedHashMap<>();
    PriorityQueue<TaskProgress> queue =
        new PriorityQueue<>(
            Comparator.comparingDouble(
                task -> (task.taken() + quotas.getOrDefault(task, 0) + 1) / weight(task)));
    queue.addAll(tasks);
    for (int i = 0; i < places; i++) {
      TaskProgress task = queue.remove();
      quotas.merge(task, 1, Integer::sum);
      queue.add(task);
    }
    return quotas;
  }

  private static double weight(TaskProgress task) {
    double share = task.problem().share();
    return share > MIN_SHARE ? share : MIN_SHARE;
  }
}
