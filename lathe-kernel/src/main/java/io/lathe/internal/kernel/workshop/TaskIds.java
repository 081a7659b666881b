package io.lathe.internal.kernel.workshop;

import io.lathe.error.BadInputException;
import io.lathe.internal.kernel.lower.Task;
import java.util.List;
import java.util.Locale;

/** The short names of tasks: the start of a key, which is the same in every model and run. */
public final class TaskIds {
  private static final int LENGTH = 7;

  /** Anything shorter is more likely the number of a row, and rows move with the timings. */
  private static final int SHORTEST = 4;

  private TaskIds() {}

  public static String of(String key) {
    return key.substring(0, Math.min(key.length(), LENGTH));
  }

  /** Returns whether what the user typed is the start of a key. */
  public static boolean names(String id, String key) {
    String start = id.strip().toLowerCase(Locale.ROOT);
    return start.length() >= SHORTEST && key.startsWith(start);
  }

  /**
   * Returns the one task whose key starts with what the user typed.
   *
   * @throws BadInputException if there is not just one
   */
  public static Task find(String id, List<Task> tasks) {
    List<Task> found = tasks.stream().filter(task -> names(id, task.key())).toList();
    if (found.isEmpty()) {
      throw new BadInputException(
          ("there is no task '%s': give an id, or its first %s characters, from 'lathe ops' with the"
                  + " same device and shapes")
              .formatted(id, SHORTEST));
    }
    if (found.size() > 1) {
      throw new BadInputException(
          "'%s' starts several tasks' keys: %s"
              .formatted(id, String.join(", ", found.stream().map(Task::key).toList())));
    }
    return found.getFirst();
  }
}
