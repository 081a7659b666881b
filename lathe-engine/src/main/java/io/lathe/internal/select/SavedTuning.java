package io.lathe.internal.select;

import io.lathe.error.LatheException;
import io.lathe.internal.kernel.template.UserKernels;
import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.util.Json;
import io.lathe.internal.worker.Workspace;
import io.lathe.plan.Candidate;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * What a workshop's provider says of its search, in the files that it saves.
 *
 * @param templates the names of the user's files that are in the plan
 */
public record SavedTuning(List<Result> results, List<String> templates) {
  public static SavedTuning of(Candidate candidate) {
    try (Workspace workspace = new Workspace()) {
      Path folder = Files.createDirectory(workspace.folder().resolve("plan"));
      candidate.save(folder);
      byte[] json = Files.readAllBytes(folder.resolve("tuning.json"));
      return new SavedTuning(List.of(Json.parse(json, Result[].class)), UserKernels.saved(folder));
    } catch (IOException e) {
      throw new LatheException("the provider's account of its trials cannot be read: " + e, e);
    }
  }
}
