package io.lathe.internal.assist;

import io.lathe.internal.graph.Node;
import io.lathe.internal.kernel.lower.Match;
import io.lathe.internal.kernel.lower.Outline;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.workshop.TaskIds;
import io.lathe.internal.kernel.workshop.Work;
import io.lathe.internal.kernel.workshop.Workshop;
import io.lathe.internal.kernel.workshop.Workshops;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One task in {@code lathe ops}. FLOPs, bytes and time are those of one of its steps.
 *
 * @param pattern null if no template can match it
 * @param constants what a template for it gets, short of those that describe the device
 * @param share of the time of an average call
 * @param ofRoofline the least time that the device's ceilings allow, over the measured time
 * @param bound the nearer ceiling: {@code compute} or {@code memory}
 * @param nodes the names of each step's nodes
 */
public record TaskRow(
    String id,
    String key,
    @Nullable String pattern,
    String operators,
    String outline,
    int count,
    List<String> inputs,
    String output,
    Map<String, Number> constants,
    @Nullable Long flops,
    long bytes,
    @Nullable Double micros,
    @Nullable Double share,
    @Nullable Double ofRoofline,
    @Nullable String bound,
    @Nullable String implementation,
    List<List<String>> nodes) {

  static TaskRow of(
      Task task,
      Workshop.@Nullable InUse inUse,
      @Nullable Double share,
      Workshop.@Nullable Roofline roofline) {
    Optional<Match> match = Workshops.matches(task.operation()).stream().findFirst();
    Map<String, Number> constants = new LinkedHashMap<>();
    match.ifPresent(found -> constants.putAll(found.facts()));
    List.of("CAPABILITY", "MULTIPROCESSORS", "MAX_SHARED").forEach(constants::remove);
    Work work = Work.of(task.operation());
    Double ofRoofline = null;
    String bound = null;
    if (inUse != null && roofline != null && work.flops().isPresent() && inUse.micros() > 0) {
      ofRoofline = work.floor(roofline) / inUse.micros();
      bound = work.isComputeBound(roofline) ? "compute" : "memory";
    }
    return new TaskRow(
        TaskIds.of(task.key()),
        task.key(),
        match.map(found -> found.pattern().label()).orElse(null),
        task.operators(),
        task.operation().outline(),
        task.steps().size(),
        task.operation().inputs().stream().distinct().map(Outline::type).toList(),
        Outline.type(task.operation().output()),
        constants,
        work.flops().isPresent() ? work.flops().getAsLong() : null,
        work.bytes(),
        inUse == null ? null : inUse.micros(),
        share,
        ofRoofline,
        bound,
        inUse == null ? null : inUse.variant(),
        task.steps().stream().map(step -> step.nodes().stream().map(Node::name).toList()).toList());
  }
}
