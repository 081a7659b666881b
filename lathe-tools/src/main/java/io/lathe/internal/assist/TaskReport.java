package io.lathe.internal.assist;

import static java.util.stream.Collectors.joining;

import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What {@code lathe ops MODEL TASK} prints, as JSON or as text.
 *
 * @param noLoopNest why there is none, if there is none
 * @param sourceOf the variant or the template that the sources were generated from
 * @param sources one for each launch
 */
public record TaskReport(
    TaskRow task,
    @Nullable String notTimed,
    @Nullable String loopNest,
    @Nullable String noLoopNest,
    @Nullable String sourceOf,
    List<String> sources) {

  private static final int NAMED_NODES = 6;

  public String toText() {
    List<String> nodes = task.nodes().getFirst();
    StringBuilder text = new StringBuilder();
    text.append(
        Table.paragraph("Task %s: %s %s".formatted(task.id(), task.operators(), task.outline())));
    text.append(
        Table.paragraph(
            "%s, each of %s%s MB. %s"
                .formatted(
                    Numbers.count(task.count(), "step"),
                    task.flops() == null ? "" : OpsReport.millions(task.flops()) + " MFLOP and ",
                    OpsReport.millions(task.bytes()),
                    timing())));
    if (!nodes.isEmpty()) {
      text.append(
          Table.paragraph(
              "Nodes%s: %s%s"
                  .formatted(
                      task.count() > 1 ? " of the first" : "",
                      nodes.stream().limit(NAMED_NODES).collect(joining(", ")),
                      nodes.size() > NAMED_NODES
                          ? " and " + (nodes.size() - NAMED_NODES) + " more"
                          : "")));
    }
    if (task.pattern() != null) {
      text.append(
          Table.paragraph(
              task.constants().entrySet().stream()
                  .map(constant -> constant.getKey() + "=" + constant.getValue())
                  .collect(joining(" ", "Pattern " + task.pattern() + ", with ", ""))));
    }
    text.append('\n')
        .append(loopNest == null ? Table.paragraph(String.valueOf(noLoopNest)) : loopNest);
    for (int i = 0; i < sources.size(); i++) {
      String part = sources.size() > 1 ? ", launch %s of %s".formatted(i + 1, sources.size()) : "";
      text.append(
          "\n// Generated source of %s%s\n"
              .formatted(Table.printable(String.valueOf(sourceOf)), part));
      sources
          .get(i)
          .lines()
          .forEach(line -> text.append(Table.printable(line.replace("\t", "  "))).append('\n'));
    }
    return text.toString();
  }

  private String timing() {
    return task.micros() == null
        ? "It was not timed" + (notTimed == null ? "." : ": " + notTimed)
        : "One takes %s us in %s."
            .formatted(Numbers.number("%.1f", task.micros()), task.implementation());
  }
}
