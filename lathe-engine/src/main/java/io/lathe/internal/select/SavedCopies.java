package io.lathe.internal.select;

import io.lathe.internal.measure.LocalMeter;
import io.lathe.internal.measure.Meter;
import io.lathe.internal.measure.Race;
import io.lathe.internal.report.ConfirmationRun.Freshness;
import io.lathe.internal.util.Background;
import io.lathe.internal.worker.Lineup;
import io.lathe.internal.worker.RemoteCandidate;
import io.lathe.internal.worker.SavedCandidate;
import io.lathe.internal.worker.Workspace;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Saves each plan once, and opens it as a service would: in a new worker if it has one, and else in
 * this process. A plan that cannot be opened beside itself, as on a full GPU, stands in for its
 * copies. That is no fault of its own: a winner is opened and verified again when it is alone.
 */
final class SavedCopies implements PlanCopies, AutoCloseable {
  private final Race race;
  private final ProgressLog journal;
  private final Map<CandidateRun, Path> folders = new HashMap<>();
  private final Map<CandidateRun, Plan> opened = new ConcurrentHashMap<>();
  private final Map<CandidateRun, String> failures = new ConcurrentHashMap<>();
  private @Nullable Workspace workspace;
  private Freshness freshness = Freshness.PROCESS;

  SavedCopies(Race race, ProgressLog journal) {
    this.race = race;
    this.journal = journal;
  }

  @Override
  public Map<CandidateRun, Meter> open(Set<CandidateRun> plans) {
    plans.forEach(this::closeCopy);
    if (race.pace().reopens()) {
      plans.forEach(plan -> attempt(plan, () -> folders.computeIfAbsent(plan, this::save)));
      try (Background together = new Background()) {
        for (CandidateRun plan : plans) {
          Runnable opening = () -> attempt(plan, () -> opened.put(plan, openCopy(plan)));
          if (plan.candidate() instanceof RemoteCandidate) {
            var _ = together.start(opening);
          } else {
            opening.run();
          }
        }
      }
    }
    Map<CandidateRun, Meter> meters = new HashMap<>();
    plans.forEach(plan -> meters.put(plan, meterOf(plan)));
    return meters;
  }

  @Override
  public Freshness freshness() {
    return freshness;
  }

  private Path save(CandidateRun plan) {
    try {
      if (workspace == null) {
        workspace = new Workspace();
      }
      Path folder = Files.createTempDirectory(workspace.folder(), "plan");
      plan.candidate().save(folder);
      return folder;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private Plan openCopy(CandidateRun plan) {
    Path folder = Objects.requireNonNull(folders.get(plan));
    try {
      return plan.candidate() instanceof RemoteCandidate remote
          ? remote.openInNewWorker(folder)
          : SavedCandidate.openPlan(Lineup.unwrapped(plan.provider()), folder, Progress.NONE);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private Meter meterOf(CandidateRun plan) {
    Plan copy = opened.get(plan);
    if (copy != null) {
      Meter meter = LocalMeter.start(race.clock()).apply(copy);
      attempt(plan, () -> race.prime(meter));
      if (!failures.containsKey(plan)) {
        boolean remote = plan.candidate() instanceof RemoteCandidate;
        freshness =
            Collections.min(List.of(freshness, remote ? Freshness.PROCESS : Freshness.PLAN));
        return meter;
      }
      closeCopy(plan);
    }
    freshness = Freshness.NONE;
    return plan.meter();
  }

  private void attempt(CandidateRun plan, Runnable work) {
    if (!failures.containsKey(plan)) {
      CandidateRun.guard(work)
          .ifPresent(failure -> failures.put(plan, CandidateRun.describe(failure)));
    }
  }

  private void closeCopy(CandidateRun plan) {
    Plan copy = opened.remove(plan);
    // A provider may have only one plan to give.
    if (copy != null && !copy.equals(plan.candidate().plan())) {
      CandidateRun.guard(copy::close);
    }
  }

  @Override
  public void close() {
    folders.keySet().forEach(this::closeCopy);
    failures.forEach(
        (plan, why) -> {
          if (plan.isValid()) {
            journal.warn(
                "%s raced without fresh starts, as a second copy of it does not run: %s"
                    .formatted(plan.name(), why));
          }
        });
    if (workspace != null) {
      workspace.close();
    }
  }
}
