package io.lathe.internal.assist;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.workshop.Workshop;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What {@code lathe ops} prints, as JSON or as text.
 *
 * @param notTimed why nothing was timed, if nothing was
 * @param micros the sum of the tasks' times in an average call
 * @param templates the fewest patterns that cover most of the time; none without timings
 * @param heaviest the ids of the fewest tasks that do
 * @param fallback the nodes that the GPU leaves to the CPU, which no task and no time includes
 */
public record OpsReport(
    String device,
    @Nullable String notTimed,
    Workshop.@Nullable Roofline roofline,
    @Nullable Double micros,
    List<TaskRow> tasks,
    List<Cover> templates,
    List<String> heaviest,
    List<Workshop.FallbackNode> fallback) {

  private static final double MOST = 0.8;
  private static final int NAMED_TASKS = 8;

  /**
   * What one template could serve.
   *
   * @param tasks their ids, the heaviest first
   * @param headroom the share of the whole time that would go if they all ran at the roofline
   */
  public record Cover(String pattern, List<String> tasks, double share, double headroom) {}

  static OpsReport of(
      String device,
      @Nullable String notTimed,
      Workshop.@Nullable Roofline roofline,
      List<Task> tasks,
      Map<String, Double> runs,
      Map<String, Workshop.InUse> times,
      List<Workshop.FallbackNode> fallback) {
    Map<String, Double> spent = new LinkedHashMap<>();
    times.forEach((key, inUse) -> spent.put(key, runs.getOrDefault(key, 0.0) * inUse.micros()));
    double total = spent.values().stream().mapToDouble(Double::doubleValue).sum();
    List<TaskRow> rows = new ArrayList<>();
    for (Task task : tasks) {
      Double own = spent.get(task.key());
      Double share = own == null || total == 0 ? null : own / total;
      rows.add(TaskRow.of(task, times.get(task.key()), share, roofline));
    }
    rows.sort(
        Comparator.comparingDouble((TaskRow row) -> -share(row))
            .thenComparingLong(row -> -row.count() * Objects.requireNonNullElse(row.flops(), 0L)));
    List<TaskRow> open =
        rows.stream().filter(row -> row.pattern() != null && share(row) > 0).toList();
    List<Cover> covers =
        open.stream()
            .collect(
                groupingBy(
                    row -> String.valueOf(row.pattern()), LinkedHashMap::new, Collectors.toList()))
            .entrySet()
            .stream()
            .map(entry -> cover(entry.getKey(), entry.getValue()))
            .sorted(Comparator.comparingDouble(cover -> -cover.share))
            .toList();
    return new OpsReport(
        device,
        notTimed,
        roofline,
        times.isEmpty() ? null : total,
        rows,
        covers.subList(0, enough(covers.stream().map(Cover::share).toList())),
        open.stream()
            .limit(enough(open.stream().map(OpsReport::share).toList()))
            .map(TaskRow::id)
            .toList(),
        fallback);
  }

  private static double share(TaskRow row) {
    return Objects.requireNonNullElse(row.share(), 0.0);
  }

  private static Cover cover(String pattern, List<TaskRow> rows) {
    return new Cover(
        pattern,
        rows.stream().map(TaskRow::id).toList(),
        rows.stream().mapToDouble(OpsReport::share).sum(),
        rows.stream()
            .mapToDouble(
                row ->
                    share(row) * Math.max(0, 1 - Objects.requireNonNullElse(row.ofRoofline(), 1.0)))
            .sum());
  }

  /** Returns how many of these falling shares it takes to cover most of the time. */
  private static int enough(List<Double> shares) {
    int count = 0;
    for (double sum = 0; count < shares.size() && sum < MOST; count++) {
      sum += shares.get(count);
    }
    return count;
  }

  public String toText() {
    if (tasks.isEmpty()) {
      return "The model has no task for a kernel on this device.\n" + fallbackText();
    }
    return table()
        + "\n"
        + summary()
        + coverage()
        + fallbackText()
        + "\nShow a task with 'lathe ops MODEL ID', and start a kernel with 'lathe ops MODEL --scaffold ID'.\n";
  }

  private String fallbackText() {
    if (fallback.isEmpty()) {
      return "";
    }
    Table table = new Table("node", "op", "reason");
    fallback.forEach(each -> table.add(each.node(), each.op(), each.reason()));
    return "\n"
        + Table.paragraph(
            "%s would fall back to ONNX Runtime on the CPU, which the figures above leave out."
                .formatted(Numbers.count(fallback.size(), "node")))
        + table.toText();
  }

  private String table() {
    Table table =
        new Table("id", "task", ">count", ">MFLOP", ">MB", ">us", ">share", ">roof", "in use");
    for (TaskRow row : tasks) {
      table.add(
          row.id(),
          row.operators() + " " + row.outline(),
          Numbers.count(row.count()),
          millions(row.flops()),
          millions(row.bytes()),
          Numbers.number("%.1f", row.micros()),
          row.share() == null ? Numbers.NONE : Numbers.percent(row.share()),
          row.ofRoofline() == null
              ? Numbers.NONE
              : Numbers.number("%.0f%%", 100 * row.ofRoofline()),
          Objects.requireNonNullElse(row.implementation(), "").split(" ", 2)[0]);
    }
    return table.toText();
  }

  static String millions(@Nullable Long count) {
    return count == null
        ? Numbers.NONE
        : Numbers.number(count < 100e6 ? "%.2f" : "%,.0f", count / 1e6);
  }

  private String summary() {
    String counts =
        "%s in %s."
            .formatted(
                Numbers.count(tasks.stream().mapToInt(TaskRow::count).sum(), "step"),
                Numbers.count(tasks.size(), "task"));
    if (micros == null || roofline == null) {
      return Table.paragraph(
          counts + " Nothing was timed" + (notTimed == null ? "." : ": " + notTimed));
    }
    return Table.paragraph(
        ("%s Timed one by one, they take %s ms a call. 'roof' is a task's speed as a part of what"
                + " was measured on %s: %s GFLOP/s, or %s GB/s. Data that stays in a cache can pass 100%%.")
            .formatted(
                counts,
                Numbers.millis(micros / 1000),
                roofline.machine(),
                Numbers.rate(roofline.flops() / 1e9),
                Numbers.rate(roofline.bytes() / 1e9)));
  }

  private String coverage() {
    if (templates.isEmpty()) {
      return "";
    }
    Table table = new Table("pattern", ">tasks", ">share", ">headroom", "heaviest");
    for (Cover cover : templates) {
      table.add(
          cover.pattern,
          Numbers.count(cover.tasks.size()),
          Numbers.percent(cover.share),
          Numbers.percent(cover.headroom),
          cover.tasks.getFirst());
    }
    double covered =
        tasks.stream()
            .filter(row -> heaviest.contains(row.id()))
            .mapToDouble(OpsReport::share)
            .sum();
    return "\n"
        + Table.paragraph(
            "%s would cover %s of the time. 'headroom' is what running at the roofline would save."
                .formatted(
                    Numbers.count(templates.size(), "template"),
                    Numbers.percent(templates.stream().mapToDouble(Cover::share).sum())))
        + table.toText()
        + Table.paragraph(
            "Of single tasks, %s would cover %s: %s%s."
                .formatted(
                    heaviest.size(),
                    Numbers.percent(covered),
                    heaviest.stream().limit(NAMED_TASKS).collect(joining(", ")),
                    heaviest.size() > NAMED_TASKS ? " and the next in the table" : ""));
  }
}
