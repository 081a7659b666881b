package io.lathe.internal.select;

import io.lathe.error.LatheException;
import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.util.Json;
import io.lathe.internal.worker.Workspace;
import io.lathe.plan.Candidate;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** What a workshop's provider says of its search, in the {@code tuning.json} that it saves. */
public final class SavedTuning {
  private SavedTuning() {}

  public static List<Result> of(Candidate candidate) {
    try (Workspace workspace = new Workspace()) {
      Path folder = Files.createDirectory(workspace.folder().resolve("plan"));
      candidate.save(folder);
      return List.of(Json.parse(Files.readAllBytes(folder.resolve("tuning.json")), Result[].class));
    } catch (IOException e) {
      throw new LatheException("the provider's account of its trials cannot be read: " + e, e);
    }
  }
}
