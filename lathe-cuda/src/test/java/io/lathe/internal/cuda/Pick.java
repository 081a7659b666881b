package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.graph.Node;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.lower.MergeRole;
import io.lathe.internal.kernel.lower.Merged;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;

/** A case in which one step, which may be a merge, runs in one variant. */
record Pick(ModelCase test, Schedule schedule, Step step, Variant variant) {
  /** Returns so many random variants of each of some families for each step that it can take. */
  static List<Pick> random(
      ModelCase test, Catalog catalog, int each, Function<Operation, List<Family>> families) {
    Random random = new Random(Long.getLong("lathe.seed", 1));
    Schedule schedule = test.lower(Style.FUSED);
    List<Step> steps = new ArrayList<>(schedule.steps());
    catalog.merges(schedule).all().forEach(merge -> steps.add(merge.step()));
    List<Pick> picks = new ArrayList<>();
    for (Step step : steps) {
      for (Family family : families.apply(step.operation())) {
        List<Variant> variants =
            new ArrayList<>(family.variants(step.operation(), catalog.target()));
        Collections.shuffle(variants, random);
        variants.stream().limit(each).forEach(v -> picks.add(new Pick(test, schedule, step, v)));
      }
    }
    return picks;
  }

  Map<String, String> choices() {
    return Map.of(Task.key(step.operation()), variant.id());
  }

  List<Kernel> own() {
    return variant.launches().get().stream().map(Kernel.class::cast).toList();
  }

  String kind() {
    Set<MergeRole> roles =
        step.operation() instanceof Merged m ? m.neighbours().keySet() : Set.of();
    return variant.id().split(" ", 2)[0] + roles;
  }

  /** Returns the whole case for the emulator, with our first variant for each other step. */
  Emulator.Job job(Catalog catalog) {
    List<Kernel> kernels = new ArrayList<>();
    for (Step each : catalog.arrange(schedule, choices())) {
      Schedule alone =
          new Schedule(schedule.inputs(), schedule.outputs(), List.of(each), List.of());
      kernels.addAll(
          each.nodes().equals(step.nodes()) && each.operation().equals(step.operation())
              ? own()
              : OwnKernels.of(alone, catalog.target(), List::getFirst));
    }
    assertThat(kernels).extracting(Kernel::source).contains(own().getLast().source());
    return new Emulator.Job(test.inputs(), kernels, schedule.outputs());
  }

  /** Runs the case on the GPU, and returns what was wrong, or else nothing. */
  String failure(Backend backend, Map<String, String> choices, Map<String, Tensor> expected) {
    try (CudaPlan plan = OnGpu.plan(backend, test, choices)) {
      assertThat(plan.prepare(Schedule.shapes(test.inputs())).variants()).contains(variant.id());
      // The second call shows what the first left behind, such as a counter that was not reset.
      for (int call = 0; call < 2; call++) {
        ModelCase.assertAgrees("", plan.run(test.inputs()).asMap(), expected, Style.FUSED);
      }
      return "";
    } catch (RuntimeException | AssertionError e) {
      return this + ": " + e + "\n";
    }
  }

  @Override
  public String toString() {
    return test + " " + step.nodes().stream().map(Node::op).toList() + " " + variant.id();
  }
}
