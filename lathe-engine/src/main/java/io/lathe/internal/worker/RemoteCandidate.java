package io.lathe.internal.worker;

import io.lathe.error.LatheException;
import io.lathe.plan.Candidate;
import io.lathe.plan.Placement;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** A candidate in a worker. It can save itself only until its plan is closed. */
public final class RemoteCandidate implements Candidate {
  private final RemoteProvider provider;
  private final RemotePlan plan;
  private final Map<String, String> configuration;
  private final List<Placement> placements;
  private final Duration limit;
  private final Progress progress;

  RemoteCandidate(
      RemoteProvider provider,
      RemotePlan plan,
      Map<String, String> configuration,
      List<Placement> placements,
      Duration limit,
      Progress progress) {
    this.provider = provider;
    this.plan = plan;
    this.configuration = configuration;
    this.placements = placements;
    this.limit = limit;
    this.progress = progress;
  }

  @Override
  public Plan plan() {
    return plan;
  }

  @Override
  public Map<String, String> configuration() {
    return configuration;
  }

  @Override
  public List<Placement> placements() {
    return placements;
  }

  @Override
  public void save(Path folder) {
    plan.ask(
        new WorkerRequest.Save(folder.toAbsolutePath().toString()),
        Reply.Done.class,
        "saving",
        limit);
  }

  /** Opens what this candidate has saved in a new worker, which closing the plan ends. */
  public Plan openInNewWorker(Path folder) {
    return provider.openInNewWorker(folder, limit);
  }

  /**
   * Ends the worker, and returns the candidate as this process opens it from what it saved. The
   * worker first does all that the caller will, so that a crash or a hang in that stays there.
   */
  public Candidate bringHome() {
    Workspace workspace = null;
    try {
      workspace = new Workspace();
      Path folder = Files.createDirectory(workspace.folder().resolve("plan"));
      save(folder);
      plan.closeThere();
      plan.ask(
          new WorkerRequest.Rehearse(folder.toString()),
          Reply.Done.class,
          "opening what it saved",
          limit);
      plan.abandon();
      Candidate opened = SavedCandidate.open(provider.local, workspace, folder, this, progress);
      workspace = null;
      return opened;
    } catch (IOException e) {
      throw new LatheException("it cannot be saved and opened again: " + e, e);
    } finally {
      plan.abandon();
      if (workspace != null) {
        workspace.close();
      }
    }
  }
}
