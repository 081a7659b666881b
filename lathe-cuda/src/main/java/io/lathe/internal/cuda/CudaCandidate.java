package io.lathe.internal.cuda;

import io.lathe.internal.kernel.template.PlanFiles;
import io.lathe.internal.kernel.tune.Result;
import io.lathe.plan.Candidate;
import io.lathe.plan.Placement;
import io.lathe.plan.Plan;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A CUDA plan with all that describes it, which stays whole after the plan is closed. */
record CudaCandidate(
    Plan plan,
    SavedPlan saved,
    List<Result> tuning,
    Map<String, String> configuration,
    List<Placement> placements)
    implements Candidate {

  @Override
  public void save(Path folder) throws IOException {
    saved.write(folder);

    PlanFiles.writeTuning(folder, tuning);
  }
}
