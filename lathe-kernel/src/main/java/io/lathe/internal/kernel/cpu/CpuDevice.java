package io.lathe.internal.kernel.cpu;

import io.lathe.error.BadInputException;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.device.TargetDevice;
import io.lathe.internal.kernel.device.WholePlans;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.ort.Runner;
import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The CPU as the tuner sees it, on which a plan is an ONNX Runtime session with kernels in it.
 *
 * @param workloads the models whose tasks and schedules it can time
 */
record CpuDevice(Catalog catalog, Libraries libraries, List<CpuDevice.Sampled> workloads)
    implements TargetDevice {
  private static final Duration TURN = Duration.ofMillis(15);

  /** A model for one set of shapes, and a call that has them. */
  record Sampled(Specialized model, Map<String, Tensor> sample) {
    /** Takes the first sample of each set of shapes, for up to {@code limit} sets. */
    static List<Sampled> of(Model model, List<Map<String, Tensor>> samples, int limit) {
      Map<Map<String, Shape>, Map<String, Tensor>> distinct = new LinkedHashMap<>();
      samples.forEach(sample -> distinct.putIfAbsent(Schedule.shapes(sample), sample));
      return distinct.entrySet().stream()
          .limit(limit)
          .map(each -> new Sampled(Specialized.of(model.onnx(), each.getKey()), each.getValue()))
          .toList();
    }

    static List<Task> tasks(List<Sampled> all) {
      return Task.of(all.stream().map(each -> each.model.schedule()).toList());
    }
  }

  /** Leaves out the tasks that no template matches. */
  List<Task> matched(List<Task> tasks) {
    return tasks.stream().filter(task -> !catalog.candidates(task.operation()).isEmpty()).toList();
  }

  @Override
  public TaskBench bench() {
    return new CpuBench(
        catalog.target(), libraries, workloads.stream().map(Sampled::model).toList());
  }

  @Override
  public WholePlans<?> wholePlans(Schedule schedule) {
    Sampled call =
        workloads.stream()
            .filter(each -> each.model.schedule().equals(schedule))
            .findFirst()
            .orElseThrow();
    return new WholePlans<Runner>() {
      // The threads of one session must not spin while the other runs.
      @Override
      public Runner open(Map<String, String> choices) {
        return call.model
            .with(catalog, choices)
            .open(libraries, Cpu.current().settings().withoutSpinning());
      }

      // They take turns to go first, so that the machine's drift falls on both.
      @Override
      public Stream<Round> race(Runner present, Runner challenger, int rounds) {
        return IntStream.range(0, rounds)
            .mapToObj(
                round -> {
                  boolean leads = round % 2 == 0;
                  double first = (leads ? challenger : present).micros(call.sample, TURN);
                  double second = (leads ? present : challenger).micros(call.sample, TURN);
                  return leads ? new Round(second, first) : new Round(first, second);
                });
      }

      @Override
      public void release(Runner plan) {
        plan.close();
      }
    };
  }

  @Override
  public RuntimeException failure(String message) {
    return new BadInputException(message);
  }
}
