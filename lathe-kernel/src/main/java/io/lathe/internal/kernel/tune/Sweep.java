package io.lathe.internal.kernel.tune;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** Tries every choice, in an order that is fixed beforehand. */
final class Sweep implements Strategy {
  private final Function<Standing, List<Choice>> order;
  private final Map<Standing, List<Choice>> orders = new ConcurrentHashMap<>();

  private Sweep(Function<Standing, List<Choice>> order) {
    this.order = order;
  }

  static Sweep inOrder() {
    return new Sweep(task -> task.problem().choices());
  }

  static Sweep shuffled(long seed) {
    return new Sweep(
        task -> {
          List<Choice> choices = new ArrayList<>(task.problem().choices());
          Collections.shuffle(choices, new Random(31 * seed + task.problem().key().hashCode()));
          return choices;
        });
  }

  @Override
  public List<Choice> propose(Standing task, int most) {
    return orders.computeIfAbsent(task, order).stream().filter(task::isOpen).limit(most).toList();
  }
}
