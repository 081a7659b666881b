package io.lathe.internal.cuda.tune;

import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.graph.Node;
import io.lathe.internal.kernel.device.Tuner;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.tuning.Tuning;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Times each node of a schedule that has one node to a step. */
public final class StepProfiler {
  private static final Duration BUDGET = Duration.ofSeconds(10);

  private StepProfiler() {}

  public static Profile profile(Backend backend, Schedule schedule, Progress progress) {
    Map<String, Double> millis = new HashMap<>();
    Tuner.tune(
            new CudaDevice(backend),
            List.of(schedule),
            new Profile("", List.of()),
            Tuning.DEFAULT,
            BUDGET,
            progress)
        .results()
        .forEach(task -> millis.put(task.key(), task.best().microsOrInfinity() / 1000));
    Map<String, Profile.Entry> entries = new LinkedHashMap<>();
    for (Step step : schedule.steps()) {
      double time = millis.getOrDefault(Task.key(step.operation()), 0.0);
      for (Node node : step.nodes()) {
        entries.merge(
            node.name(),
            new Profile.Entry(node.name(), node.op(), time),
            (earlier, _) -> new Profile.Entry(node.name(), node.op(), earlier.millis() + time));
      }
    }
    return new Profile(
        "Each node by itself on "
            + backend.gpu().name()
            + ", in FP16 and channels-last through the libraries, timed with CUDA events.",
        List.copyOf(entries.values()));
  }
}
