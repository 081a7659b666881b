package io.lathe.internal.assist;

import io.lathe.error.BadInputException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.bundle.Providers;
import io.lathe.internal.kernel.lower.Custom;
import io.lathe.internal.kernel.lower.Match;
import io.lathe.internal.kernel.lower.OpaqueOperation;
import io.lathe.internal.kernel.lower.OperatorPattern;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.workshop.LoopNest;
import io.lathe.internal.kernel.workshop.Scaffold;
import io.lathe.internal.kernel.workshop.TaskIds;
import io.lathe.internal.kernel.workshop.Workshop;
import io.lathe.internal.kernel.workshop.Workshops;
import io.lathe.internal.report.Report;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Device;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A model's tasks on one device, to list, to show or to write a kernel for. */
public final class OpsRun {
  private final TuningTarget subject;
  private final Workshop workshop;

  /** Each as it is in the case that has most of it. */
  private final Map<String, Task> tasks = new LinkedHashMap<>();

  /** How often each runs in an average call. */
  private final Map<String, Double> runs = new HashMap<>();

  /** Those of any case, by their names. */
  private final Map<String, Workshop.FallbackNode> fallback = new LinkedHashMap<>();

  private @Nullable String notTimed;

  public OpsRun(TuningTarget subject) {
    this.subject = subject;
    this.workshop =
        TuningTarget.workshop(
            subject.device(), Providers.installed(subject.progress()::notice), subject.progress());
    BuildRequest request = subject.request(Duration.ZERO, subject.kernels().tuning());
    List<CaseSpec> cases = subject.workload().cases();
    double total = cases.stream().mapToDouble(CaseSpec::weight).sum();
    for (int i = 0; i < cases.size(); i++) {
      Workshop.Lowered lowered =
          subject.lower(workshop, request, request.samples().subList(i, i + 1));
      lowered.fallback().forEach(node -> fallback.putIfAbsent(node.node(), node));
      for (Task task : lowered.tasks()) {
        tasks.merge(task.key(), task, (a, b) -> b.steps().size() > a.steps().size() ? b : a);
        runs.merge(task.key(), task.steps().size() * cases.get(i).weight() / total, Double::sum);
      }
    }
    if (cases.size() > 1) {
      // A workshop may time tasks within the models that it lowered last.
      var _ = subject.lower(workshop, request, request.samples());
    }
  }

  public Device device() {
    return workshop.device();
  }

  /** Times every task, if the device is there. */
  public OpsReport list() {
    Map<String, Workshop.InUse> times = time(List.copyOf(tasks.values()));
    Workshop.Roofline roofline = null;
    if (!times.isEmpty()) {
      subject.progress().step("Measuring the roofline", 0, 1);
      roofline = workshop.roofline();
    }
    return OpsReport.of(
        Report.label(device()),
        notTimed,
        roofline,
        List.copyOf(tasks.values()),
        runs,
        times,
        List.copyOf(fallback.values()));
  }

  private Map<String, Workshop.InUse> time(List<Task> timed) {
    try {
      return workshop.time(timed, subject.kernels().tuning(), subject.progress());
    } catch (UnavailableException e) {
      notTimed = e.getMessage();
      return Map.of();
    }
  }

  public TaskReport show(String id) {
    Task task = find(id);
    Optional<Workshop.InUse> inUse = Optional.ofNullable(time(List.of(task)).get(task.key()));
    List<Template> templates = subject.kernels().on(device());
    Optional<Match> known = known(task);
    List<String> sources =
        inUse.isEmpty()
            ? List.of()
            : workshop.sources(task, inUse.map(Workshop.InUse::variant), templates);
    String origin = inUse.map(Workshop.InUse::variant).orElse("");
    if (sources.isEmpty()) {
      sources = workshop.sources(task, Optional.empty(), templates);
      origin = "the first template that matches";
    }
    if (sources.isEmpty() && known.isPresent()) {
      Scaffold scaffold = new Scaffold(known.get().pattern(), device());
      Template template = Template.parse(scaffold.file(), scaffold.text(), false);
      sources = workshop.sources(task, Optional.empty(), List.of(template));
      origin = "the scaffold";
    }
    return new TaskReport(
        TaskRow.of(task, inUse.orElse(null), null, null),
        notTimed,
        known.map(LoopNest::of).orElse(null),
        known.isPresent() ? null : unknown(task),
        sources.isEmpty() ? null : origin,
        sources);
  }

  /**
   * Returns the pattern whose scaffold serves a task.
   *
   * @throws BadInputException if there is no such task, or no scaffold for it
   */
  public OperatorPattern pattern(String id) {
    Task task = find(id);
    return known(task)
        .map(Match::pattern)
        .orElseThrow(
            () ->
                new BadInputException("task %s has no scaffold. %s".formatted(id, unknown(task))));
  }

  private Task find(String id) {
    return TaskIds.find(id, List.copyOf(tasks.values()));
  }

  private static Optional<Match> known(Task task) {
    return Workshops.matches(task.operation()).stream()
        .filter(match -> !match.pattern().equals(Custom.PATTERN))
        .findFirst();
  }

  private static String unknown(Task task) {
    return task.operation() instanceof OpaqueOperation opaque
        ? "ONNX Runtime runs it, and no template can: %s.".formatted(opaque.reason())
        : "It is a custom operator, so only its own template says what it computes.";
  }
}
