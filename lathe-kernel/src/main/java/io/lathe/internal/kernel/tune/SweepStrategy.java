package io.lathe.internal.kernel.tune;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** Tries every choice, in an order that is fixed beforehand. */
final class SweepStrategy implements Strategy {
  private final Function<TaskProgress, List<Choice>> order;
  private final Map<TaskProgress, List<Choice>> orders = new ConcurrentHashMap<>();

  private SweepStrategy(Function<TaskProgress, List<Choice>> order) {
    this.order = order;
  }

  static SweepStrategy inOrder() {
    return new SweepStrategy(task -> task.problem().choices());
  }

  static SweepStrategy shuffled(long seed) {
    return new SweepStrategy(
        task -> {
          List<Choice> choices = new ArrayList<>(task.problem().choices());
          Collections.shuffle(choices, new Random(31 * seed + task.problem().key().hashCode()));
          return choices;
        });
  }

  @Override
  public List<Choice> propose(TaskProgress task, int most) {
    return orders.computeIfAbsent(task, order).stream().filter(task::isOpen).limit(most).toList();
  }
}
