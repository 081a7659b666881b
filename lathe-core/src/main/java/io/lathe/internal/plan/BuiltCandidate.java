package io.lathe.internal.plan;

import io.lathe.plan.Candidate;
import io.lathe.plan.Placement;
import io.lathe.plan.Plan;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A candidate whose parts are all at hand. */
public record BuiltCandidate(
    Plan plan, Saver saver, Map<String, String> configuration, List<Placement> placements)
    implements Candidate {
  /** Writes a candidate's files into an empty folder. */
  public interface Saver {
    void save(Path folder) throws IOException;
  }

  /** Returns a candidate under another configuration. */
  public static Candidate describing(Candidate built, Map<String, String> configuration) {
    return new BuiltCandidate(built.plan(), built::save, configuration, built.placements());
  }

  @Override
  public void save(Path folder) throws IOException {
    saver.save(folder);
  }
}
