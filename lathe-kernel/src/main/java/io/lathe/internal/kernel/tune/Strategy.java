package io.lathe.internal.kernel.tune;

import io.lathe.error.BadInputException;
import java.util.List;

/** Decides what to try next. One instance serves all the tasks of a search. */
public interface Strategy {
  List<String> NAMES = List.of("default", "random", "exhaustive");

  /** Hears of every trial on record, of any task or machine, and then of each new one. */
  default void learn(Entry.Tried tried) {}

  /**
   * Returns up to {@code most} open choices. With none, while no trial is under way, the task's
   * search has ended.
   */
  List<Choice> propose(Standing task, int most);

  /** Returns whether its proposals depend on results, so that short waves serve it better. */
  default boolean adapts() {
    return false;
  }

  /**
   * Returns one of the {@link #NAMES}.
   *
   * @param stopsEarly whether it may end a search because it expects no more gain
   */
  static Strategy named(String name, long seed, boolean stopsEarly) {
    return switch (name) {
      case "default" -> new Guided(stopsEarly);
      case "random" -> Sweep.shuffled(seed);
      case "exhaustive" -> Sweep.inOrder();
      default ->
          throw new BadInputException(
              "there is no strategy '%s': use %s".formatted(name, String.join(", ", NAMES)));
    };
  }
}
