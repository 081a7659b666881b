package io.lathe.internal.bundle;

import io.lathe.plan.Candidate;
import io.lathe.plan.Plan;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A candidate that saves one more file, which is then checked and replaced with its plan. */
public record WithFile(Candidate candidate, String name, String text) implements Candidate {
  @Override
  public Plan plan() {
    return candidate.plan();
  }

  @Override
  public void save(Path folder) throws IOException {
    candidate.save(folder);
    Files.writeString(folder.resolve(name), text);
  }
}
