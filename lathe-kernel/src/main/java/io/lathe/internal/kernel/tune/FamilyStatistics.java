package io.lathe.internal.kernel.tune;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What is known of each family's code across all tasks, on one machine. */
final class FamilyStatistics {

  private static final int CRASHES_BEFORE_SUSPICION = 3;
  private static final int CRASHES_BEFORE_GIVING_UP = 8;

  private final Map<List<String>, Integer> crashes = new HashMap<>();
  private final Set<List<String>> working = new HashSet<>();

  static boolean isUsers(Choice choice) {
    return choice.family().startsWith(Choice.USER);
  }

  /** Returns whether a choice is an engine that its library takes several seconds to compile. */
  static boolean isSlowToBuild(Choice choice) {
    return choice.id().endsWith(" compiled");
  }

  void learn(Entry.Tried tried) {
    if (tried.trial().micros() != null) {
      working.add(code(tried.choice()));
    } else if (CrashJournal.isFatal(tried.trial())) {
      crashes.merge(code(tried.choice()), 1, Integer::sum);
    }
  }

  /** Returns whether a choice's family has never worked, and has cost several processes. */
  boolean isSuspect(Choice choice) {
    return onlyCrashed(choice, CRASHES_BEFORE_SUSPICION);
  }

  /** Returns whether it has cost so many that it is not worth another. */
  boolean isLost(Choice choice) {
    return onlyCrashed(choice, CRASHES_BEFORE_GIVING_UP);
  }

  private boolean onlyCrashed(Choice choice, int times) {
    return crashes.getOrDefault(code(choice), 0) >= times && !working.contains(code(choice));
  }

  private static List<String> code(Choice choice) {
    return List.of(choice.family(), choice.revision());
  }
}
