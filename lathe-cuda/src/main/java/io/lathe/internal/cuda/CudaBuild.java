package io.lathe.internal.cuda;

import io.lathe.error.OutOfRangeException;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.driver.Nvrtc;
import io.lathe.internal.cuda.exec.AnySizePlan;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.cuda.exec.Program;
import io.lathe.internal.cuda.exec.SlicingPlan;
import io.lathe.internal.cuda.library.CublasLt;
import io.lathe.internal.cuda.library.Cudnn;
import io.lathe.internal.cuda.tune.CudaDevice;
import io.lathe.internal.kernel.device.SavedPlan;
import io.lathe.internal.kernel.device.Tuner;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.partition.Leg;
import io.lathe.internal.kernel.partition.PartitionedPlan;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.UserKernels;
import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.ort.Fallback;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.Plan;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Tunes a model for a workload, and makes the candidate with what its bundle must hold. */
final class CudaBuild {
  private static final String OTHER_SHAPES = "other shapes";

  private final String name;
  private final BuildRequest request;
  private final Model model;
  private final List<Template> templates;
  private final Backend backend;
  private final Frontend frontend;
  private final Frontend.Work work;
  private final Tuner.Tuned tuned;
  private final Map<String, String> narrowing = new LinkedHashMap<>();

  CudaBuild(String name, Style style, BuildRequest request) {
    this.name = name;
    this.request = request;
    Frontend usual = new Frontend(style, false);
    this.model = usual.prepare(request.rewritten());
    Frontend.Work planned = usual.plan(model, request.samples());
    this.templates = UserKernels.read(request.tuning().templates(), Device.CUDA);
    this.backend = Backend.of(style, Map.of(), style.fuses() ? templates : List.of());
    if (style.formats() == Style.FormatPolicy.FP8) {
      Fp8Repair.Outcome outcome =
          new Fp8Repair(request, planned.fp8Products(), scope -> untuned(usual.with(scope))).run();
      narrowing.putAll(outcome.facts());
      this.frontend = usual.with(outcome.scope());
      this.work = frontend.plan(model, request.samples());
    } else {
      this.frontend = usual;
      this.work = planned;
    }
    this.tuned =
        Tuner.tune(
            new CudaDevice(backend),
            work.schedules(),
            request.profile(),
            request.tuning(),
            OpenBuild.budgetOfFixedShapes(request),
            request.progress());
  }

  static <T> T closingOnFailure(Plan plan, Supplier<T> work) {
    try {
      return work.get();
    } catch (RuntimeException | Error e) {
      plan.close();
      throw e;
    }
  }

  Candidate candidate() {
    GpuParts parts = GpuParts.of(frontend, backend, model, tuned.choices(), work.byShapes());
    PartitionedPlan inParts = new PartitionedPlan(model, parts);
    return closingOnFailure(
        inParts,
        () -> {
          Plan plan = work.resident() ? parts.whole() : inParts;
          request.samples().forEach(sample -> requireInRange(plan, sample));
          return work.resident() ? resident(parts.whole(), inParts) : fallingBack(inParts, parts);
        });
  }

  /** A plan that repeats its own samples is right, but another suits them better. */
  private static void requireInRange(Plan plan, Map<String, Tensor> sample) {
    long before = plan.repeatedCalls();
    try (Tensors outputs = plan.run(sample)) {
      if (plan.repeatedCalls() > before
          && outputs.asMap().values().stream().noneMatch(CudaBuild::hasNan)) {
        throw new OutOfRangeException(
            "on a sample input, a value leaves the range of its precision");
      }
    }
  }

  private static boolean hasNan(Tensor output) {
    return output.dataType().isFloat()
        && LongStream.range(0, output.shape().size())
            .mapToDouble(output::getDouble)
            .anyMatch(Double::isNaN);
  }

  private Plan untuned(Frontend with) {
    return ResidentPlan.untuned(with, backend, model);
  }

  private Candidate resident(CudaPlan plan, PartitionedPlan inParts) {
    List<Program> programs = work.shapes().stream().map(plan::prepare).toList();
    Map<String, String> configuration = configuration(programs.subList(0, 1));
    SavedPlan<CudaIndex> saved = saved(programs, List.of(), Map.of());
    if (frontend.style().fuses()) {
      Slicer slicer = new Slicer(backend, plan, saved.index().choices(), tuned.results());
      slicer.decide(request.samples());
      configuration.put("slices", slicer.describe());
      saved = saved(programs, slicer.kept(), slicer.code());
    }
    Optional<OpenBuild> open =
        OpenBuild.of(
            frontend,
            backend,
            model,
            request,
            reason ->
                configuration.put(OTHER_SHAPES, "each is compiled when it first comes: " + reason));
    SlicingPlan whole = plan;
    if (open.isPresent()) {
      AnySizePlan anySize = open.get().forms().load(plan, open.get().plan());
      configuration.put(OTHER_SHAPES, open.get().describe());
      saved = with(saved, open.get().plan().with(anySize.choices()), anySize.code());
      whole = anySize;
    }
    return saved.candidate(
        new ResidentPlan(whole, inParts, request.progress()),
        tuned.results(),
        configuration,
        Placements.of(programs.getFirst()));
  }

  private SavedPlan<CudaIndex> with(
      SavedPlan<CudaIndex> saved, OpenPlan open, Map<String, byte[]> openCode) {
    Map<String, byte[]> code = new HashMap<>(saved.code());
    code.putAll(openCode);
    List<String> used =
        Stream.concat(saved.index().choices().values().stream(), open.choices().values().stream())
            .toList();
    return new SavedPlan<>(
        saved.format(), model, saved.index().with(open), UserKernels.used(templates, used), code);
  }

  /** Describes a plan that falls back, by the first case that does. */
  private Candidate fallingBack(PartitionedPlan plan, GpuParts parts) {
    List<List<Leg.Timed>> calls = request.samples().stream().map(plan::measure).toList();
    List<Leg.Timed> shown =
        calls.stream()
            .filter(call -> call.stream().anyMatch(timed -> timed.leg().isOnCpu()))
            .findFirst()
            .orElse(calls.getFirst());
    List<Leg> legs = calls.stream().flatMap(List::stream).map(Leg.Timed::leg).toList();
    Map<String, String> configuration =
        configuration(GpuParts.programs(shown.stream().map(Leg.Timed::leg).toList()));
    configuration.put("onnxruntime", Fallback.version());
    configuration.put("fallback", Placements.cost(shown));
    request.progress().notice(name + ": " + Placements.cost(shown));
    return saved(GpuParts.programs(legs), List.of(), Map.of())
        .candidate(
            new FallbackPlan(plan, parts), tuned.results(), configuration, Placements.of(shown));
  }

  private SavedPlan<CudaIndex> saved(
      List<Program> programs, List<Slicing> slicings, Map<String, byte[]> slicesCode) {
    Map<String, String> choices = Program.choices(programs);
    Map<String, byte[]> code = Program.code(programs);
    code.putAll(slicesCode);
    return new SavedPlan<>(
        CudaIndex.FORMAT,
        model,
        CudaIndex.of(
            CudaIndex.describe(Gpu.get()), work.shapes(), choices, slicings, frontend.fp8()),
        UserKernels.used(templates, choices.values()),
        code);
  }

  private Map<String, String> configuration(List<Program> call) {
    List<Result> tuning = tuned.results();
    Map<String, String> configuration = new LinkedHashMap<>();
    configuration.put("gpu", CudaIndex.describe(Gpu.get()));
    configuration.put("cudnn", Cudnn.get().version());
    configuration.put("cublaslt", CublasLt.get().version());
    configuration.put("nvrtc", Nvrtc.get().version());
    configuration.put(
        "launches", Long.toString(call.stream().mapToLong(p -> p.launches().size()).sum()));
    configuration.putAll(Result.effort(tuning));
    configuration.put(
        "choices overruled by the whole plan",
        Long.toString(
            tuning.stream()
                .filter(t -> t.count() > 0)
                .filter(t -> !t.best().variant().equals(tuned.choices().get(t.key())))
                .count()));
    configuration.putAll(narrowing);
    return configuration;
  }
}
