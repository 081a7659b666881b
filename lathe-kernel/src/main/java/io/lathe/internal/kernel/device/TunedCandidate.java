package io.lathe.internal.kernel.device;

import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.util.Json;
import io.lathe.plan.Candidate;
import io.lathe.plan.Placement;
import io.lathe.plan.Plan;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A plan of kernels with all that describes it, which stays whole after the plan is closed. */
public record TunedCandidate(
    Plan plan,
    SavedPlan<?> saved,
    List<Result> tuning,
    Map<String, String> configuration,
    List<Placement> placements)
    implements Candidate {
  /** Returns the size of a search, as a part of a configuration. */
  public static Map<String, String> effort(List<Result> tuning) {
    Map<String, String> effort = new LinkedHashMap<>();
    effort.put("tasks", Integer.toString(tuning.size()));
    effort.put("trials", Long.toString(tuning.stream().mapToLong(Result::newTrials).sum()));
    effort.put(
        "trials from records",
        Long.toString(tuning.stream().mapToLong(Result::recordedTrials).sum()));
    return effort;
  }

  /** Also writes the evidence for people, which opening the plan does not read. */
  @Override
  public void save(Path folder) throws IOException {
    saved.write(folder);
    Files.writeString(folder.resolve("tuning.json"), Json.write(tuning));
  }
}
