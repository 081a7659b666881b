package io.lathe.internal.cache;

import io.lathe.error.LatheException;
import io.lathe.internal.report.Report;
import io.lathe.internal.select.Pipeline;
import io.lathe.internal.worker.Lineup;
import io.lathe.internal.worker.SavedCandidate;
import io.lathe.internal.worker.Workspace;
import io.lathe.internal.workload.Mix;
import io.lathe.model.Model;
import io.lathe.plan.Candidate;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * Answers for a pipeline with a decision that it has made before, if the plan still passes its
 * checks. Whatever is wrong with the cache costs a notice and a whole run, and nothing else.
 */
public record PlanCache(CacheFolder folder, Pipeline pipeline, Lineup lineup) {
  /** Does what {@link Pipeline#run} does. */
  public Pipeline.Outcome run(Model original, Model model, Mix workload) {
    pipeline.progress().step("Looking in the cache", 0, 1);
    CacheKey key = CacheKey.of(original, model, workload, local(), lineup);
    return recall(key.id(), original, model, workload)
        .orElseGet(() -> store(key, pipeline.run(original, model, workload)));
  }

  /** A cached plan has been through a worker already, and is checked where it is going to run. */
  private Pipeline local() {
    List<Provider> providers = pipeline.providers().stream().map(Lineup::unwrapped).toList();
    return new Pipeline(pipeline.settings(), providers, pipeline.progress(), pipeline.clock());
  }

  private Optional<Pipeline.Outcome> recall(String key, Model original, Model model, Mix workload) {
    Path file = folder.entry(key);
    if (!Files.isRegularFile(file)) {
      return Optional.empty();
    }
    Progress progress = pipeline.progress();
    String failure;
    try (EntryFile entry = new EntryFile(file)) {
      EntryFile.Index index = entry.index(key);
      Report stored = entry.report();
      progress.step("Checking the cached plan", 0, 1);
      Pipeline.Revalidated again =
          local()
              .revalidate(
                  original, model, workload, stored, provider -> open(entry, index, provider));
      if (again.passed().isPresent()) {
        progress.notice(
            "the plan is from the cache (stored %s), and has passed its checks again; for a new race, clear the cache"
                .formatted(index.created()));
        stored.warnings().forEach(warning -> progress.notice("warning: " + warning));
        return Optional.of(
            new Pipeline.Outcome(again.passed().get(), stored.asCacheHit(again.check())));
      }
      failure = again.check().failure();
    } catch (IOException | RuntimeException e) {
      failure = CacheFolder.reason(e);
    }
    progress.notice(
        "optimizing anew, as the cached plan %s cannot be used: %s".formatted(file, failure));
    return Optional.empty();
  }

  /** The plan runs from a copy, so that clearing the cache cannot disturb it. */
  private Candidate open(EntryFile entry, EntryFile.Index index, Provider provider) {
    try {
      return SavedCandidate.open(provider, plan -> entry.extract(index, plan), pipeline.progress());
    } catch (IOException e) {
      throw new LatheException("it cannot be unpacked: " + CacheFolder.reason(e), e);
    }
  }

  private Pipeline.Outcome store(CacheKey key, Pipeline.Outcome outcome) {
    pipeline.progress().step("Storing in the cache", 0, 1);
    try (Workspace workspace = new Workspace()) {
      Path plan = Files.createDirectory(workspace.folder().resolve("plan"));
      outcome.winner().save(plan);
      folder.write(key.id(), out -> EntryFile.write(key, outcome.report(), plan, out));
    } catch (IOException | RuntimeException e) {
      pipeline.progress().notice("the plan was not cached: " + CacheFolder.reason(e));
    }
    return outcome;
  }
}
