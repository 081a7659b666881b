package io.lathe.internal.select;

import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.workshop.Kernels;
import io.lathe.internal.kernel.workshop.Review;
import io.lathe.internal.kernel.workshop.Workshop;
import io.lathe.internal.kernel.workshop.Workshops;
import io.lathe.internal.tuning.Tuning;
import io.lathe.plan.BuildRequest;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Tells the user what became of each of their templates, so that none is dropped in silence. */
final class KernelReviews {
  private final Kernels kernels;
  private final ProgressLog journal;
  private final Map<Template, Review> reviews = new HashMap<>();
  private final Map<Template, CandidateRun> builders = new HashMap<>();

  /** The files that are in their builder's plan. */
  private final Set<String> kept = new HashSet<>();

  private final Set<CandidateRun> withdrawn = new HashSet<>();

  KernelReviews(Kernels kernels, ProgressLog journal) {
    this.kernels = kernels;
    this.journal = journal;
  }

  /** Hears of each build, of which only a workshop's provider's has tried templates. */
  void built(CandidateRun candidateRun, BuildRequest request) {
    List<Template> templates = kernels.on(candidateRun.provider().device());
    Optional<Workshop> workshop =
        templates.isEmpty() ? Optional.empty() : Workshops.on(candidateRun.provider().device());
    if (workshop.filter(found -> found.provider().equals(candidateRun.name())).isEmpty()) {
      return;
    }
    templates.forEach(template -> builders.put(template, candidateRun));
    if (candidateRun.isValid()) {
      CandidateRun.guard(() -> review(candidateRun, workshop.get(), request, templates))
          .ifPresent(
              e ->
                  journal.warn(
                      "the trials of your kernels are unknown: " + CandidateRun.describe(e)));
    }
  }

  private void review(
      CandidateRun candidateRun,
      Workshop workshop,
      BuildRequest request,
      List<Template> templates) {
    SavedTuning saved = SavedTuning.of(candidateRun.candidate());
    kept.addAll(saved.templates());
    List<Task> tasks = workshop.tasks(request.rewritten(), request.samples(), templates);
    for (Template template : templates) {
      Review review = Review.of(template, tasks, saved.results());
      reviews.put(template, review);
      if (review.outcome().isFault()) {
        journal.warn(review.toString());
      } else {
        journal.notice(review.toString());
      }
    }
    // Its plan would be another provider's under a name that says that the user's kernels run.
    if (saved.templates().isEmpty()
        && !candidateRun.provider().appliesTo(request.original(), Tuning.DEFAULT)) {
      withdrawn.add(candidateRun);
      candidateRun.withdraw("none of your kernels was both right and faster");
    }
  }

  /** Says which templates are in the winning plan, and why a fast one is not. */
  void conclude(Optional<CandidateRun> winner, List<CandidateRun> candidateRuns) {
    List<CandidateRun> winners =
        winner.stream()
            .flatMap(won -> won.routing().map(r -> r.members().stream()).orElse(Stream.of(won)))
            .toList();
    for (Template template : kernels.templates()) {
      CandidateRun builder = builders.get(template);
      Review review = reviews.get(template);
      if (builder == null) {
        journal.warn(absence(template, candidateRuns));
      } else if (!builder.isValid() && !withdrawn.contains(builder)) {
        journal.warn(template + " is not in the plan, because " + builder.verdict());
      } else if (kept.contains(template.file())) {
        journal.notice(
            winners.contains(builder)
                ? "the plan runs your kernel %s, so its bundle opens only with --trust-kernels or Bundle.openTrusted"
                    .formatted(template)
                : "%s is not in the plan, because %s was not selected"
                    .formatted(template, builder.name()));
      } else if (review != null && review.outcome() == Review.Outcome.CHOSEN) {
        journal.notice(template + " is not in the plan, because the whole was no faster with it");
      }
    }
  }

  private static String absence(Template template, List<CandidateRun> candidateRuns) {
    Optional<String> provider = Workshops.on(template.device()).map(Workshop::provider);
    return candidateRuns.stream()
        .filter(
            candidateRun ->
                provider.equals(Optional.of(candidateRun.name())) && !candidateRun.isValid())
        .map(candidateRun -> template + " was not tried, because " + candidateRun.verdict())
        .findFirst()
        .orElse(Review.elsewhere(template).toString());
  }
}
