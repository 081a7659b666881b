package io.lathe.internal.kernel.cpu;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.device.Tuner;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.UserKernels;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.kernel.tune.Trial;
import io.lathe.internal.kernel.workshop.Workshop;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.ort.Runner;
import io.lathe.internal.tuning.Tuning;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.plan.Progress;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** The operator assistant on the CPU. Only a user's templates need a compiler. */
public final class CpuWorkshop implements Workshop {
  /**
   * Each core gets half a product of this size, which is over before a busy system interrupts it.
   */
  private static final int MATRIX = 512;

  /** Three arrays of so many floats do not fit the caches that one process can count on. */
  private static final int VECTOR = 1 << 25;

  private static final Duration CEILING_TIME = Duration.ofMillis(30);

  /** A task is timed within its model, so this remembers where each of the latest came from. */
  private List<CpuDevice.Sampled> origins = List.of();

  @Override
  public Device device() {
    return Device.CPU;
  }

  @Override
  public String provider() {
    return CpuProvider.NAME;
  }

  @Override
  public Lowered lower(Model model, List<Map<String, Tensor>> samples, List<Template> templates) {
    origins = CpuDevice.Sampled.of(model, samples, Integer.MAX_VALUE);
    return new Lowered(CpuDevice.Sampled.tasks(origins), List.of());
  }

  @Override
  public List<String> sources(Task task, Optional<String> variant, List<Template> templates) {
    if (variant.filter(id -> id.startsWith(CpuFamilies.RUNTIME)).isPresent()) {
      return List.of();
    }
    Optional<Variant> found =
        CpuFamilies.catalog(templates, Cpu.current().target()).candidates(task.operation()).stream()
            .filter(each -> variant.map(each.id()::equals).orElse(true))
            .findFirst();
    if (found.isEmpty() && variant.isPresent()) {
      throw new BadInputException(
          "there is no variant '%s' for %s".formatted(variant.get(), task.describe()));
    }
    return found.stream()
        .flatMap(each -> each.launches().get().stream())
        .map(launch -> ((Kernel) launch).source())
        .toList();
  }

  /** Takes tasks that the latest call of {@link #lower} returned. */
  @Override
  public Map<String, InUse> time(List<Task> tasks, Tuning tuning, Progress progress) {
    Map<String, InUse> times = new HashMap<>();
    origins.forEach(
        each -> RuntimeTimes.of(each.model(), each.sample(), progress).forEach(times::putIfAbsent));
    Catalog catalog =
        CpuFamilies.catalog(
            UserKernels.read(tuning.templates(), Device.CPU), Cpu.current().target());
    CpuDevice device = new CpuDevice(catalog, new Libraries(Map.of(), Compiler::find), origins);
    List<Task> open =
        tasks.stream()
            .filter(t -> tuning.records().isPresent() || !CpuFamilies.isStandard(t.operation()))
            .toList();
    List<Task> matched = device.matched(open);
    for (Result result :
        matched.isEmpty() ? List.<Result>of() : Tuner.time(device, matched, tuning, progress)) {
      Trial best = result.best();
      if (best.micros() != null && !best.variant().equals(CpuFamilies.RUNTIME)) {
        times.put(result.key(), new InUse(best.variant(), best.microsOrInfinity()));
      } else if (result.trials().stream()
          .noneMatch(trial -> trial.variant().equals(CpuFamilies.RUNTIME))) {
        Tuner.requireKernel(device, result);
      }
    }
    times.keySet().retainAll(tasks.stream().map(Task::key).collect(Collectors.toSet()));
    return times;
  }

  /**
   * ONNX Runtime's large product and its sum of long vectors are as near the limits as code gets.
   */
  @Override
  public Roofline roofline() {
    Cpu cpu = Cpu.current();
    long rows = (long) MATRIX * cpu.cores() / 2;
    return new Roofline(
        cpu.name() + ", " + cpu.cores() + (cpu.cores() == 1 ? " core" : " cores"),
        2.0
            * rows
            * MATRIX
            * MATRIX
            / seconds("MatMul", Shape.of(rows, MATRIX), Shape.of(MATRIX, MATRIX), 12),
        3.0 * Float.BYTES * VECTOR / seconds("Add", Shape.of(VECTOR), Shape.of(VECTOR), 2));
  }

  private static double seconds(String op, Shape a, Shape b, int tries) {
    GraphBuilder graph = new GraphBuilder(13);
    Map<String, Tensor> inputs = new HashMap<>();
    for (String name : List.of("a", "b")) {
      Tensor operand = Tensor.zeros(DataType.FLOAT32, name.equals("a") ? a : b);
      // Pages that were never written are all the same page, and always in the cache.
      operand.data().fill((byte) 0x3f);
      inputs.put(graph.input(name, operand.type()), operand);
    }
    Model model = Model.of(ShapeInference.infer(graph.build(graph.op(op, "a", "b"))));
    try (Runner runner = Runner.loaded(model, Cpu.current().settings(), List.of())) {
      return Turns.fastest(tries, () -> runner.micros(inputs, CEILING_TIME)) / 1e6;
    }
  }
}
