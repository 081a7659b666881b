package io.lathe.internal.kernel.tune;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What a task learns from the same operation at the next smaller and larger size.
 *
 * @param keys those of each task's neighbours, by its own
 */
record Neighbours(Map<String, List<String>> keys, Map<String, TaskProgress> tasks) {
  /** A family that is this far behind at one size does not win at the next. */
  private static final double BEATEN = 1.25;

  boolean isEmpty() {
    return keys.isEmpty();
  }

  /** Returns some of the tasks, so that each other one has a neighbour among them. */
  List<TaskProgress> everyOther(List<TaskProgress> all) {
    Set<TaskProgress> chosen = new HashSet<>();
    for (TaskProgress task : all) {
      if (of(task).noneMatch(chosen::contains)) {
        chosen.add(task);
      }
    }
    return all.stream().filter(chosen::contains).toList();
  }

  /** Whether the family of a choice has been tried next to a task, and was always far behind. */
  boolean haveBeaten(TaskProgress task, Choice any) {
    return of(task)
            .flatMapToDouble(
                other ->
                    other.problem().choices().stream()
                        .filter(choice -> choice.family().equals(any.family()))
                        .mapToDouble(choice -> other.time(choice) / other.lead()))
            .filter(Double::isFinite)
            .min()
            .orElse(0)
        > BEATEN;
  }

  /** Returns those of a task's choices that lead next to it. */
  List<Choice> leaders(TaskProgress task) {
    return of(task)
        .flatMap(other -> other.trials().stream().limit(1))
        .filter(leader -> leader.micros() != null && task.rank(leader.variant()) >= 0)
        .map(leader -> task.choice(leader.variant()))
        .toList();
  }

  private Stream<TaskProgress> of(TaskProgress task) {
    return keys.getOrDefault(task.problem().key(), List.of()).stream()
        .flatMap(key -> Stream.ofNullable(tasks.get(key)));
  }
}
