package io.lathe.internal.assist;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonIgnore;
import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.kernel.tune.Trial;
import io.lathe.internal.kernel.workshop.Review;
import io.lathe.internal.kernel.workshop.TaskIds;
import io.lathe.internal.report.Report;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import io.lathe.internal.tuning.Tuning;
import io.lathe.plan.Device;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What {@code lathe tune} prints, as JSON or as text. */
public record TuneReport(
    String device,
    String strategy,
    @Nullable String records,
    double seconds,
    List<Row> tasks,
    List<Kernel> kernels) {

  /**
   * One task.
   *
   * @param untuned the trial of what a plan uses without tuning
   * @param gain its time over the best one's
   * @param micros the time of each variant that works, the fastest first
   */
  public record Row(
      String id,
      String key,
      String task,
      int count,
      int space,
      int newTrials,
      int reusedTrials,
      Trial best,
      @Nullable Trial untuned,
      @Nullable Double gain,
      List<Trial> failures,
      @JsonIgnore List<Double> micros) {

    static Row of(Result result) {
      Trial untuned = result.untuned();
      Double best = result.best().micros();
      return new Row(
          TaskIds.of(result.key()),
          result.key(),
          result.task(),
          result.count(),
          result.space(),
          result.newTrials(),
          result.recordedTrials(),
          result.best(),
          untuned,
          untuned == null || best == null || best <= 0 ? null : untuned.microsOrInfinity() / best,
          result.trials().stream().filter(trial -> trial.micros() == null).toList(),
          result.trials().stream().flatMap(trial -> Stream.ofNullable(trial.micros())).toList());
    }

    private double total(@Nullable Trial trial) {
      return count * Objects.requireNonNullElse((trial == null ? best : trial).micros(), 0.0);
    }
  }

  /** One of the user's templates. */
  public record Kernel(String file, String outcome, String detail) {}

  static TuneReport of(
      Device device, Tuning tuning, double seconds, List<Result> results, List<Review> reviews) {
    return new TuneReport(
        Report.label(device),
        tuning.strategy(),
        tuning.records().map(Path::toString).orElse(null),
        seconds,
        results.stream()
            .map(Row::of)
            .sorted(Comparator.comparingDouble(row -> -row.total(row.best())))
            .toList(),
        reviews.stream()
            .map(each -> new Kernel(each.file(), Report.label(each.outcome()), each.detail()))
            .toList());
  }

  public String toText() {
    return (tasks.isEmpty() ? "The model has no task to tune.\n" : table() + "\n" + summary())
        + kernels.stream().map(TuneReport::text).collect(joining());
  }

  private String table() {
    Table table =
        new Table("id", "task", ">count", ">space", ">new", ">reused", ">failed", ">us", ">gain");
    Table variants = new Table("id", "best variant");
    for (Row row : tasks) {
      table.add(
          row.id,
          row.task,
          Numbers.count(row.count),
          Numbers.count(row.space),
          Numbers.count(row.newTrials),
          Numbers.count(row.reusedTrials),
          Numbers.count(row.failures.size()),
          Numbers.number("%.1f", row.best.micros()),
          Numbers.ratio(row.gain));
      variants.add(row.id, row.best.micros() == null ? "none works" : row.best.variant());
    }
    return table.toText() + "\n" + variants.toText();
  }

  private String summary() {
    double tuned = tasks.stream().mapToDouble(row -> row.total(row.best)).sum();
    double untuned = tasks.stream().mapToDouble(row -> row.total(row.untuned)).sum();
    return Table.paragraph(
            "%s and %s reused, in %s s. These tasks take %s ms tuned and %s ms untuned."
                .formatted(
                    Numbers.count(tasks.stream().mapToInt(Row::newTrials).sum(), "new trial"),
                    Numbers.count(tasks.stream().mapToInt(Row::reusedTrials).sum()),
                    Numbers.number("%.1f", seconds),
                    Numbers.millis(tuned / 1000),
                    Numbers.millis(untuned / 1000)))
        + (records == null
            ? "No records were kept.\n"
            : "Records: " + Table.printable(records) + "\n");
  }

  /** The lines after the first are a compiler's, whose carets would not survive wrapping. */
  private static String text(Kernel kernel) {
    List<String> lines = (kernel.file + " " + kernel.detail).lines().toList();
    return "\n"
        + Table.paragraph(lines.getFirst())
        + lines.stream()
            .skip(1)
            .map(line -> "  " + Table.printable(line) + "\n")
            .collect(joining());
  }
}
