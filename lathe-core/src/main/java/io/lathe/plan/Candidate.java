package io.lathe.plan;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A plan that a {@link Provider} has built, which can describe and save itself. */
public interface Candidate {
  /** Returns the plan, the same one each time. Whoever built the candidate closes it. */
  Plan plan();

  /**
   * Writes into an empty folder all that {@link Provider#open} needs. This works after the plan is
   * closed, too.
   */
  void save(Path folder) throws IOException;

  /** Returns the settings that the report should show, such as thread counts and versions. */
  default Map<String, String> configuration() {
    return Map.of();
  }

  /** Returns where each node runs. */
  default List<Placement> placements() {
    return List.of();
  }
}
