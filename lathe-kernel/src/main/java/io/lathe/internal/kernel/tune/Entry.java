package io.lathe.internal.kernel.tune;

import java.util.List;

/** One line of a records file. It needs no other line to be understood. */
public sealed interface Entry {
  String machine();

  /** Returns the task's key. */
  String key();

  /** Returns when it was made, in milliseconds since 1970. */
  long at();

  /** Returns what it is about: of two entries about the same, the later one holds. */
  List<String> subject();

  /**
   * A trial.
   *
   * @param task without its choices
   * @param rank the choice's place among the task's choices
   * @param space how many choices the task had
   */
  record Tried(
      String machine, long at, Problem task, Choice choice, int rank, int space, Trial trial)
      implements Entry {
    @Override
    public String key() {
      return task.key();
    }

    @Override
    public List<String> subject() {
      return List.of(machine, key(), choice.id(), choice.revision());
    }

    Tried with(Trial other) {
      return new Tried(machine, at, task, choice, rank, space, other);
    }
  }

  /**
   * A search that ran to its end.
   *
   * @param search a digest of the choices and of how they were searched
   */
  record Ended(String machine, long at, String key, String search) implements Entry {
    @Override
    public List<String> subject() {
      return List.of(machine, key, search);
    }
  }
}
