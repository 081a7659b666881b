package io.lathe.internal.kernel.tune;

import java.util.ArrayList;
import java.util.List;

/** Follows each family's own order, and leaves a family that is far behind. */
final class Guided implements Strategy {
  private static final double HOPELESS = 1.5;
  private static final int DEPTH = 16;

  private final boolean stopsEarly;
  private final Families families = new Families();

  Guided(boolean stopsEarly) {
    this.stopsEarly = stopsEarly;
  }

  @Override
  public void learn(Entry.Tried tried) {
    families.learn(tried);
  }

  @Override
  public boolean adapts() {
    return true;
  }

  @Override
  public List<Choice> propose(Standing task, int most) {
    List<Choice> proposed = new ArrayList<>();
    for (List<Choice> family : task.families()) {
      if (families.isSuspect(family.getFirst())) {
        continue;
      }
      List<Trial> own = family.stream().flatMap(choice -> task.trial(choice).stream()).toList();
      if (!stopsEarly
          || own.size() < 2
          || own.stream().anyMatch(t -> t.microsOrInfinity() < HOPELESS * task.lead())) {
        family.stream()
            .limit(stopsEarly ? DEPTH : family.size())
            .filter(task::isOpen)
            .limit(most - proposed.size())
            .forEach(proposed::add);
      }
    }
    return proposed;
  }
}
