package io.lathe.internal.cuda.tune;

import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.Implementation;
import io.lathe.internal.cuda.exec.Modules;
import io.lathe.internal.cuda.exec.Workers;
import io.lathe.internal.cuda.lower.Schedule;
import io.lathe.internal.cuda.lower.Step;
import io.lathe.internal.graph.Node;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Times each node of a schedule that has one node to a step. */
public final class StepProfiler {
  private StepProfiler() {}

  public static Profile profile(Backend backend, Schedule schedule, Progress progress) {
    List<Task> tasks = Task.of(List.of(schedule));
    Map<String, Double> millis = new HashMap<>();
    try (Modules modules = backend.newModules();
        TrialBench bench = new TrialBench(backend)) {
      List<Implementation> implementations =
          Workers.map(
              tasks,
              task -> Implementation.preferred(task.operation(), backend.catalog(), modules));
      try {
        for (int i = 0; i < tasks.size(); i++) {
          Task task = tasks.get(i);
          Trial trial = bench.run(task.operation(), List.of(implementations.get(i))).getFirst();
          for (Step step : task.steps()) {
            step.nodes()
                .forEach(n -> millis.merge(n.name(), trial.microsOrInfinity() / 1000, Double::sum));
          }
          progress.step("profiling on the GPU", i + 1, tasks.size());
        }
      } finally {
        implementations.forEach(Implementation::close);
      }
    }
    Map<String, Profile.Entry> entries = new LinkedHashMap<>();
    for (Step step : schedule.steps()) {
      for (Node node : step.nodes()) {
        entries.put(
            node.name(),
            new Profile.Entry(node.name(), node.op(), millis.getOrDefault(node.name(), 0.0)));
      }
    }
    return new Profile(
        "Each node by itself on "
            + backend.gpu().name()
            + ", in FP16 and channels-last with the libraries' first choice, timed with CUDA events.",
        List.copyOf(entries.values()));
  }
}
