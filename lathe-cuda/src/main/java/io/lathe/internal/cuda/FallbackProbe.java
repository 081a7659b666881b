package io.lathe.internal.cuda;

import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.partition.Accelerator;
import io.lathe.internal.kernel.partition.CpuStages;
import io.lathe.internal.kernel.partition.Leg;
import io.lathe.internal.kernel.partition.PartitionedPlan;
import io.lathe.internal.kernel.partition.Stage;
import io.lathe.model.Model;
import io.lathe.plan.Profile;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/**
 * What the GPU will be asked to run of a model that falls back, found before anything is compiled.
 * Shapes may depend on data, so the samples are run, with ONNX Runtime in the GPU's place.
 *
 * @param onCpu the parts that fall back, with their times
 */
record FallbackProbe(List<Schedule> schedules, List<Leg.Timed> onCpu) {
  static FallbackProbe of(Frontend frontend, Model model, List<Map<String, Tensor>> samples) {
    StandIn gpu = new StandIn(frontend, new CpuStages(), new ArrayList<>());
    List<Leg.Timed> onCpu = new ArrayList<>();
    try (PartitionedPlan plan = new PartitionedPlan(model, gpu)) {
      for (Map<String, Tensor> sample : samples) {
        plan.measure(sample).stream().filter(timed -> timed.leg().isOnCpu()).forEach(onCpu::add);
      }
    }
    return new FallbackProbe(gpu.schedules, onCpu);
  }

  /** Joins the profiles of the GPU's parts, and adds one entry for each part on the CPU. */
  Profile profile(Function<Schedule, Profile> profiler) {
    Set<String> method = new LinkedHashSet<>();
    List<Profile.Entry> entries = new ArrayList<>();
    for (Schedule schedule : schedules) {
      Profile part = profiler.apply(schedule);
      method.add(part.method());
      entries.addAll(part.entries());
    }
    method.add("Each part that falls back to the CPU is timed whole, under its first node's name.");
    for (Leg.Timed timed : onCpu) {
      timed.leg().part().reasons().keySet().stream()
          .limit(1)
          .forEach(first -> entries.add(new Profile.Entry(first, "CPU part", timed.millis())));
    }
    return new Profile(String.join(" ", method), entries);
  }

  private record StandIn(Frontend frontend, CpuStages cpu, List<Schedule> schedules)
      implements Accelerator {
    @Override
    public OnnxModel specialize(OnnxModel model, Map<String, Shape> shapes) {
      return frontend.specialize(model, shapes);
    }

    @Override
    public Stage open(OnnxModel part, OnnxModel fixed) {
      schedules.add(frontend.lowerPart(part, fixed));
      return cpu.part(part);
    }

    @Override
    public void close() {}
  }
}
