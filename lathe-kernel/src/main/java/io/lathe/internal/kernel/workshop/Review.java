package io.lathe.internal.kernel.workshop;

import static java.util.stream.Collectors.joining;

import io.lathe.internal.kernel.lower.Custom;
import io.lathe.internal.kernel.lower.Match;
import io.lathe.internal.kernel.lower.Operations;
import io.lathe.internal.kernel.lower.OperatorPattern;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Obstacle;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.kernel.tune.Trial;
import io.lathe.internal.ops.CustomOperator;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What became of one of the user's templates in a search.
 *
 * @param detail what follows the file's name in a sentence; a compiler's message has several lines
 */
public record Review(String file, Outcome outcome, String detail) {
  public enum Outcome {
    CHOSEN,
    SLOWER,
    UNTRIED,
    FAILED,
    NO_LEGAL_SETTING,
    NO_MATCH;

    /** Whether the template did not get to compete. */
    public boolean isFault() {
      return compareTo(SLOWER) > 0;
    }
  }

  private record Tried(Result task, Trial trial) {
    double lag() {
      return trial.microsOrInfinity() / task.best().microsOrInfinity();
    }

    String failure() {
      return "%s on task %s: %s"
          .formatted(trial.variant(), TaskIds.of(task.key()), trial.problem());
    }
  }

  public static Review of(Template template, List<Task> tasks, List<Result> results) {
    String file = template.file();
    if (results.stream().noneMatch(result -> result.families().containsKey(template.name()))) {
      return ofUnplaced(template, tasks);
    }
    List<Tried> all =
        results.stream()
            .flatMap(
                task ->
                    task.trials().stream()
                        .filter(trial -> template.owns(trial.variant()))
                        .map(trial -> new Tried(task, trial)))
            .toList();
    List<Tried> failed = all.stream().filter(tried -> tried.trial.micros() == null).toList();
    if (all.isEmpty()) {
      return new Review(
          file, Outcome.UNTRIED, "was not tried: the budget ran out, or its tasks were left out");
    }
    if (failed.size() == all.size()) {
      return new Review(
          file,
          Outcome.FAILED,
          "failed in every trial (%s). %s".formatted(all.size(), failed.getFirst().failure()));
    }
    String failures =
        failed.isEmpty()
            ? ""
            : ". %s of its %s trials failed, such as %s"
                .formatted(failed.size(), all.size(), failed.getFirst().failure());
    List<String> won =
        results.stream()
            .filter(task -> task.best().micros() != null && template.owns(task.best().variant()))
            .map(
                task ->
                    TaskIds.of(task.key())
                        + (task.count() == 0 ? " (which the plan merges away)" : ""))
            .toList();
    if (!won.isEmpty()) {
      String noun = won.size() == 1 ? "task" : "tasks";
      return new Review(
          file,
          Outcome.CHOSEN,
          "is the fastest on %s %s%s".formatted(noun, String.join(", ", won), failures));
    }
    Tried closest = all.stream().min(Comparator.comparingDouble(Tried::lag)).orElseThrow();
    return new Review(
        file,
        Outcome.SLOWER,
        String.format(
            Locale.ROOT,
            "works, but was not chosen. It came closest on task %s: %.1f us against %.1f us for %s%s",
            TaskIds.of(closest.task.key()),
            closest.trial.micros(),
            closest.task.best().micros(),
            closest.task.best().variant(),
            failures));
  }

  /** Returns the review of a template whose device was not the one in use. */
  public static Review elsewhere(Template template) {
    return new Review(
        template.file(),
        Outcome.UNTRIED,
        "was not tried: it is for the %s, which was not used"
            .formatted(Workshops.noun(template.device())));
  }

  /** Explains a template that offered no variant for any task. */
  private static Review ofUnplaced(Template template, List<Task> tasks) {
    Optional<String> defined = template.header().definition().map(CustomOperator::name);
    if (defined.isPresent()
        && tasks.stream()
            .noneMatch(
                t -> t.operation() instanceof Custom op && op.operator().equals(defined.get()))) {
      return new Review(
          template.file(),
          Outcome.NO_MATCH,
          "matches nothing: the model has no node of " + defined.get());
    }
    OperatorPattern pattern = template.header().pattern();
    List<Task> matching =
        tasks.stream().filter(t -> patterns(t).anyMatch(pattern::equals)).toList();
    if (matching.isEmpty()) {
      String present =
          tasks.stream()
              .flatMap(Review::patterns)
              .distinct()
              .sorted(
                  Comparator.comparingInt(
                      each -> Math.floorMod(Operations.PATTERNS.indexOf(each), Integer.MAX_VALUE)))
              .map(OperatorPattern::label)
              .collect(joining(", "));
      return new Review(
          template.file(),
          Outcome.NO_MATCH,
          "matches nothing: the model has no %s task%s"
              .formatted(pattern.label(), present.isEmpty() ? "" : ", only " + present));
    }
    Task first = matching.getFirst();
    Optional<String> obstacle =
        Obstacle.to(template, first.operation(), Workshops.typical(template.device()));
    return new Review(
        template.file(),
        Outcome.NO_LEGAL_SETTING,
        "has no legal setting for any %s task. On task %s, %s"
            .formatted(
                pattern.label(),
                TaskIds.of(first.key()),
                obstacle.orElse(
                    first.operation().output().type().isFloat()
                        ? "none fits this device"
                        : "the output is not of floats, and such a task is not tuned")));
  }

  private static Stream<OperatorPattern> patterns(Task task) {
    return Workshops.matches(task.operation()).stream().map(Match::pattern);
  }

  @Override
  public String toString() {
    return file + " " + detail;
  }
}
