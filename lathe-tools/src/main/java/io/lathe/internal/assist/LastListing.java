package io.lathe.internal.assist;

import io.lathe.error.BadInputException;
import io.lathe.internal.kernel.lower.Operations;
import io.lathe.internal.kernel.lower.OperatorPattern;
import io.lathe.internal.kernel.workshop.TaskIds;
import io.lathe.internal.util.AtomicFiles;
import io.lathe.internal.util.Json;
import io.lathe.plan.Device;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;

/**
 * The tasks that {@code lathe ops} listed last, so that {@code --scaffold} needs no model. Losing
 * it costs only that.
 *
 * @param patterns by key, of the tasks that have a scaffold
 */
public record LastListing(Device device, Map<String, String> patterns) {
  private static final String FILE = "last-ops.json";

  public LastListing {
    Objects.requireNonNull(device);
    patterns = Map.copyOf(patterns);
  }

  public static void save(Path folder, Device device, List<TaskRow> tasks) {
    Map<String, String> patterns = new TreeMap<>();
    for (TaskRow task : tasks) {
      Optional.ofNullable(task.pattern())
          .flatMap(Operations::pattern)
          .ifPresent(pattern -> patterns.put(task.key(), pattern.label()));
    }
    try {
      AtomicFiles.writeString(folder.resolve(FILE), Json.write(new LastListing(device, patterns)));
    } catch (BadInputException _) {
      // A home that is read-only must not spoil the listing.
    }
  }

  public static Optional<LastListing> read(Path folder) {
    try {
      return Optional.of(Json.read(folder.resolve(FILE), LastListing.class));
    } catch (BadInputException _) {
      return Optional.empty();
    }
  }

  /** Returns the pattern of the one task that has this id. */
  public Optional<OperatorPattern> pattern(String id) {
    List<String> keys = patterns.keySet().stream().filter(key -> TaskIds.names(id, key)).toList();
    return keys.size() == 1
        ? Optional.ofNullable(patterns.get(keys.getFirst())).flatMap(Operations::pattern)
        : Optional.empty();
  }
}
