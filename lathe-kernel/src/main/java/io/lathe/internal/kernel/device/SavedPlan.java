package io.lathe.internal.kernel.device;

import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.plan.BuiltCandidate;
import io.lathe.internal.util.Json;
import io.lathe.model.Model;
import io.lathe.plan.Candidate;
import io.lathe.plan.Placement;
import io.lathe.plan.Plan;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * All that a plan of kernels keeps in a bundle.
 *
 * @param index what the device has chosen, and for which machine
 * @param templates the user's that are among the choices
 * @param code compiled, by its key
 */
public record SavedPlan<I>(
    PlanFormat<I> format,
    Model model,
    I index,
    List<Template> templates,
    Map<String, byte[]> code) {
  public void write(Path folder) throws IOException {
    format.write(this, folder);
  }

  /** Returns the candidate that saves this, and beside it the evidence for people. */
  public Candidate candidate(
      Plan plan,
      List<Result> tuning,
      Map<String, String> configuration,
      List<Placement> placements) {
    BuiltCandidate.Saver saver =
        folder -> {
          write(folder);
          Files.writeString(folder.resolve("tuning.json"), Json.write(tuning));
        };
    return new BuiltCandidate(plan, saver, configuration, placements);
  }
}
