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
  private final Journal journal;
  private final Map<Template, Review> reviews = new HashMap<>();
  private final Map<Template, Entrant> builders = new HashMap<>();

  /** The files that are in their builder's plan. */
  private final Set<String> kept = new HashSet<>();

  private final Set<Entrant> withdrawn = new HashSet<>();

  KernelReviews(Kernels kernels, Journal journal) {
    this.kernels = kernels;
    this.journal = journal;
  }

  /** Hears of each build, of which only a workshop's provider's has tried templates. */
  void built(Entrant entrant, BuildRequest request) {
    List<Template> templates = kernels.on(entrant.provider().device());
    Optional<Workshop> workshop =
        templates.isEmpty() ? Optional.empty() : Workshops.on(entrant.provider().device());
    if (workshop.filter(found -> found.provider().equals(entrant.name())).isEmpty()) {
      return;
    }
    templates.forEach(template -> builders.put(template, entrant));
    if (entrant.isValid()) {
      Entrant.guard(() -> review(entrant, workshop.get(), request, templates))
          .ifPresent(
              e -> journal.warn("the trials of your kernels are unknown: " + Entrant.describe(e)));
    }
  }

  private void review(
      Entrant entrant, Workshop workshop, BuildRequest request, List<Template> templates) {
    SavedTuning saved = SavedTuning.of(entrant.candidate());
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
        && !entrant.provider().appliesTo(request.original(), Tuning.DEFAULT)) {
      withdrawn.add(entrant);
      entrant.withdraw("none of your kernels was both right and faster");
    }
  }

  /** Says which templates are in the winning plan, and why a fast one is not. */
  void conclude(Optional<Entrant> winner, List<Entrant> entrants) {
    List<Entrant> winners =
        winner.stream()
            .flatMap(won -> won.routing().map(r -> r.members().stream()).orElse(Stream.of(won)))
            .toList();
    for (Template template : kernels.templates()) {
      Entrant builder = builders.get(template);
      Review review = reviews.get(template);
      if (builder == null) {
        journal.warn(absence(template, entrants));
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

  private static String absence(Template template, List<Entrant> entrants) {
    Optional<String> provider = Workshops.on(template.device()).map(Workshop::provider);
    return entrants.stream()
        .filter(entrant -> provider.equals(Optional.of(entrant.name())) && !entrant.isValid())
        .map(entrant -> template + " was not tried, because " + entrant.verdict())
        .findFirst()
        .orElse(Review.elsewhere(template).toString());
  }
}
