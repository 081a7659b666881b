package io.lathe.internal.cuda;

import io.lathe.error.UnavailableException;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.cuda.library.LibraryCall;
import io.lathe.internal.cuda.tune.Ceilings;
import io.lathe.internal.cuda.tune.CudaDevice;
import io.lathe.internal.kernel.device.Tuner;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.partition.Part;
import io.lathe.internal.kernel.partition.Ways;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.UserKernels;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.kernel.workshop.Workshop;
import io.lathe.internal.kernel.workshop.Workshops;
import io.lathe.internal.rewrite.InputBranches;
import io.lathe.internal.tuning.Tuning;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Shows the operator assistant the tasks of {@code cuda-tuned}. */
public final class CudaWorkshop implements Workshop {
  private final Frontend frontend = new Frontend(Style.FUSED, false);

  @Override
  public Device device() {
    return Device.CUDA;
  }

  @Override
  public String provider() {
    return new CudaProvider.Tuned().name();
  }

  @Override
  public Lowered lower(Model model, List<Map<String, Tensor>> samples, List<Template> templates) {
    List<Frontend.Work> all = new ArrayList<>();
    Optional<InputBranches> branches = frontend.branches(model, samples.getFirst());
    if (branches.isEmpty()) {
      all.add(frontend.plan(frontend.prepare(model), samples));
    } else {
      try (Ways ways = new Ways(branches.get())) {
        ways.group(samples)
            .forEach((way, own) -> all.add(frontend.plan(frontend.prepare(ways.model(way)), own)));
      }
    }
    return new Lowered(
        Task.of(all.stream().flatMap(work -> work.schedules().stream()).toList()).stream()
            .filter(task -> !task.operation().output().isStatus())
            .toList(),
        all.stream()
            .flatMap(work -> work.onCpu().stream())
            .flatMap(CudaWorkshop::nodes)
            .distinct()
            .toList());
  }

  private static Stream<FallbackNode> nodes(Part part) {
    return part.model().graph().nodes().stream()
        .map(
            node ->
                new FallbackNode(
                    node.name(),
                    node.op(),
                    Objects.requireNonNull(part.reasons().get(node.name()))));
  }

  @Override
  public List<String> sources(Task task, Optional<String> variant, List<Template> templates) {
    Operation operation = task.operation();
    Optional<Variant> found;
    if (variant.isPresent()) {
      found = Backend.of(Style.FUSED, Map.of(), templates).catalog().find(operation, variant.get());
    } else {
      found =
          Stream.concat(Families.ALL.stream(), templates.stream().map(Families::of))
              .flatMap(family -> family.variants(operation, target()).stream())
              .findFirst();
    }
    List<String> sources = new ArrayList<>();
    for (Launch launch : found.map(each -> each.launches().get()).orElse(List.of())) {
      if (launch instanceof Kernel kernel) {
        sources.add(kernel.source());
      } else {
        ((LibraryCall) launch).close();
      }
    }
    return sources;
  }

  private static Target target() {
    try {
      return Backend.of(Style.FUSED, Map.of()).catalog().target();
    } catch (UnavailableException noGpu) {
      return Workshops.typical(Device.CUDA);
    }
  }

  @Override
  public Map<String, InUse> time(List<Task> tasks, Tuning tuning, Progress progress) {
    new CudaProvider.Tuned().checkAvailable();
    List<Template> templates = UserKernels.read(tuning.templates(), Device.CUDA);
    return Tuner.time(
            new CudaDevice(Backend.of(Style.FUSED, Map.of(), templates)), tasks, tuning, progress)
        .stream()
        .filter(result -> result.best().micros() != null)
        .collect(
            Collectors.toMap(
                Result::key, r -> new InUse(r.best().variant(), r.best().microsOrInfinity())));
  }

  @Override
  public Roofline roofline() {
    return Ceilings.measure(Backend.of(Style.FUSED, Map.of()));
  }
}
