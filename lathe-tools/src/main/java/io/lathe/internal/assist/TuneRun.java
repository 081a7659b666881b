package io.lathe.internal.assist;

import io.lathe.error.BadInputException;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.kernel.workshop.Review;
import io.lathe.internal.kernel.workshop.TaskIds;
import io.lathe.internal.kernel.workshop.Workshop;
import io.lathe.internal.kernel.workshop.Workshops;
import io.lathe.internal.select.SavedTuning;
import io.lathe.internal.tuning.Tuning;
import io.lathe.internal.worker.Lineup;
import io.lathe.internal.worker.Workers;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Plan;
import io.lathe.plan.Provider;
import java.time.Duration;
import java.util.List;

/** Searches a model's kernels and nothing else: no reference runs, and no plan is kept. */
public final class TuneRun {
  private TuneRun() {}

  public static TuneReport of(TuningTarget subject, Duration budget, Lineup lineup) {
    return lineup.limit(() -> search(subject, budget, lineup));
  }

  private static TuneReport search(TuningTarget subject, Duration budget, Lineup lineup) {
    long start = System.nanoTime();
    // No provider is expected, so only the one that is used gets a process.
    try (Workers workers = new Workers(lineup.timeout(), _ -> false)) {
      List<Provider> providers = lineup.providers(workers, subject.progress()::notice);
      Workshop workshop = TuningTarget.workshop(subject.device(), providers, subject.progress());
      Provider provider = TuningTarget.provider(workshop, providers);
      Tuning tuning = subject.kernels().tuning();
      if (!provider.appliesTo(subject.model(), tuning)) {
        throw new BadInputException(
            ("there is nothing to tune on the %s without a template of yours for it: write one with"
                    + " 'lathe ops MODEL --scaffold TASK', and give it with --kernels")
                .formatted(Workshops.noun(workshop.device())));
      }
      provider.checkAvailable();
      BuildRequest request = subject.request(budget, tuning);
      boolean needsTasks = !tuning.tasks().isEmpty() || !tuning.templates().isEmpty();
      List<Task> tasks =
          needsTasks ? subject.lower(workshop, request, request.samples()).tasks() : List.of();
      List<String> wanted =
          tuning.tasks().stream().map(id -> TaskIds.find(id, tasks).key()).toList();
      subject.progress().step("Building " + provider.name(), 0, 1);
      List<Result> results = results(provider.build(request));
      List<Review> reviews =
          subject.kernels().templates().stream()
              .map(
                  template ->
                      template.device() == workshop.device()
                          ? Review.of(template, tasks, results)
                          : Review.elsewhere(template))
              .toList();
      return TuneReport.of(
          workshop.device(),
          tuning,
          (System.nanoTime() - start) / 1e9,
          results.stream().filter(r -> wanted.isEmpty() || wanted.contains(r.key())).toList(),
          reviews);
    }
  }

  private static List<Result> results(Candidate candidate) {
    try (Plan _ = candidate.plan()) {
      return SavedTuning.of(candidate).results();
    }
  }
}
