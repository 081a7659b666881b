package io.lathe.internal.tuning;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * How a provider that has kernels is to search among them.
 *
 * @param templates the user's files, for any device
 * @param records the file from which earlier trials are read, and to which new ones are added
 * @param trials the most that one task gets, if the strategy is not to decide that
 * @param tasks the starts of the keys of the only tasks to search; all, if there are none
 * @param journal where the trial that is running is noted, for a supervisor that will restart the
 *     search in a new process if that trial crashes or hangs
 */
public record Tuning(
    List<Path> templates,
    Optional<Path> records,
    String strategy,
    OptionalInt trials,
    List<String> tasks,
    Optional<Path> journal) {

  public static final Tuning DEFAULT = of(List.of(), Optional.empty(), "default");

  /** Returns a search of all tasks, for as many trials as the strategy sees fit. */
  public static Tuning of(List<Path> templates, Optional<Path> records, String strategy) {
    return new Tuning(
        templates, records, strategy, OptionalInt.empty(), List.of(), Optional.empty());
  }
}
