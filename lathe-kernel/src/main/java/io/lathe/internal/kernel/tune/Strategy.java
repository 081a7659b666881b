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
   * search has ended. Calls for different tasks may come at once.
   */
  List<Choice> propose(TaskProgress task, int most);

  /**
   * Returns the choices that it did not propose because they take seconds to compile, and would
   * hold up a wave. They are tried together at the end, if there is time.
   */
  default List<Choice> slowBuilds(TaskProgress task) {
    return List.of();
  }

  /**
   * Returns whether it knows enough of a family to choose its first trial on a task, and the time
   * for it. It then proposes one before it ends that search.
   */
  default boolean foresees(TaskProgress task, Choice head) {
    return false;
  }

  /** Returns whether its proposals depend on results, so that short waves serve it better. */
  default boolean adapts() {
    return false;
  }

  /**
   * Returns one of the {@link #NAMES}.
   *
   * @param stopsEarly whether it may end a search because it expects no more gain
   */
  static Strategy named(String name, String machine, long seed, boolean stopsEarly) {
    return switch (name) {
      case "default" -> new Guided(machine, stopsEarly);
      case "random" -> SweepStrategy.shuffled(seed);
      case "exhaustive" -> SweepStrategy.inOrder();
      default ->
          throw new BadInputException(
              "there is no strategy '%s': use %s".formatted(name, String.join(", ", NAMES)));
    };
  }
}
