package io.lathe.internal.cuda;

import io.lathe.error.UnavailableException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.bundle.Preloading;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.driver.Nvrtc;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.cuda.exec.Program;
import io.lathe.internal.cuda.library.CublasLt;
import io.lathe.internal.cuda.library.Cudnn;
import io.lathe.internal.cuda.partition.Leg;
import io.lathe.internal.cuda.partition.PartitionedPlan;
import io.lathe.internal.cuda.tune.StepProfiler;
import io.lathe.internal.cuda.tune.Tuner;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.UserKernels;
import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.ort.Fallback;
import io.lathe.internal.util.Background;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** Our GPU back end, as one provider for each style of lowering. */
public abstract sealed class CudaProvider implements Provider, Preloading {
  /** FP32 as the model is written, through the best of the libraries' first few proposals. */
  public static final class Plain extends CudaProvider {
    public Plain() {
      super("cuda-fp32", Style.PLAIN);
    }
  }

  /** The same in FP16 and channels-last. */
  public static final class Half extends CudaProvider {
    public Half() {
      super("cuda-fp16", Style.HALF);
    }
  }

  /** FP16, channels-last, fused, and each step's implementation chosen by timing. */
  public static final class Tuned extends CudaProvider {
    public Tuned() {
      super("cuda-tuned", Style.FUSED);
    }
  }

  /** As {@link Tuned}, for a model that has been given FP32 layers where FP16 was not enough. */
  public static final class Mixed extends CudaProvider {
    public Mixed() {
      super("cuda-mixed", Style.MIXED);
    }
  }

  /** As {@link Tuned}, with large products in FP8. */
  public static final class Fp8 extends CudaProvider {
    public Fp8() {
      super("cuda-fp8", Style.FP8);
    }

    @Override
    public void checkAvailable() {
      super.checkAvailable();
      if (Gpu.get().capability() != 90) {
        throw new UnavailableException(
            "FP8 products need an sm_90 GPU, such as the H100, and this is sm_"
                + Gpu.get().capability());
      }
    }
  }

  private final String name;
  private final Style style;
  private final Frontend frontend;

  private CudaProvider(String name, Style style) {
    this.name = name;
    this.style = style;
    this.frontend = new Frontend(style, false);
  }

  @Override
  public String name() {
    return name;
  }

  Style style() {
    return style;
  }

  @Override
  public Device device() {
    return Device.CUDA;
  }

  @Override
  public Precision precision() {
    return switch (style) {
      case PLAIN -> Precision.FP32;
      case FP8 -> Precision.FP8;
      default -> Precision.FP16;
    };
  }

  @Override
  public boolean isBaseline() {
    return !style.fuses();
  }

  @Override
  public void checkInstalled() {
    Gpu.checkDriver();
  }

  @Override
  public void checkAvailable() {
    // This needs the driver, NVRTC and cuBLASLt in turn, and names the first that is missing.
    Cudnn.get();
  }

  @Override
  public Background preload() {
    return Preloader.start(EnumSet.allOf(Preloader.Need.class));
  }

  @Override
  public Background preload(Path plan) {
    return Preloader.start(Preloader.needs(plan));
  }

  @Override
  public Map<String, String> fingerprint() {
    return Map.of(
        "gpu", machine(Gpu.get()),
        "multiprocessors", Integer.toString(Gpu.get().multiprocessors()),
        "cudnn", Cudnn.get().version(),
        "cublaslt", CublasLt.get().version(),
        "nvrtc", Nvrtc.get().version(),
        "onnxruntime", Fallback.version());
  }

  @Override
  public Optional<Profile> profile(Model model, Map<String, Tensor> inputs, Progress progress) {
    Frontend frontend = new Frontend(Style.HALF, true);
    Backend backend = Backend.of(Style.HALF, Map.of());
    Optional<Schedule> whole = frontend.whole(model.onnx(), Schedule.shapes(inputs));
    if (whole.isPresent()) {
      return Optional.of(StepProfiler.profile(backend, whole.get(), progress));
    }
    Survey survey = Survey.of(frontend, model, List.of(inputs));
    return Optional.of(
        survey.profile(schedule -> StepProfiler.profile(backend, schedule, progress)));
  }

  @Override
  public Candidate build(BuildRequest request) {
    Model model = frontend.prepare(request.rewritten());
    Frontend.Work work = frontend.plan(model, request.samples());
    if (style == Style.FP8 && !work.hasProductsIn(ElementType.F8)) {
      throw new UnsupportedModelException(
          "no product is large enough for FP8, which takes 1,024 rows and a depth of 128");
    }
    List<Map<String, Shape>> shapes = work.shapes();
    List<Template> templates = UserKernels.read(request.tuning().templates(), Device.CUDA);
    Backend backend = Backend.of(style, Map.of(), style.fuses() ? templates : List.of());
    Tuner.Tuned tuning =
        Tuner.tune(
            backend,
            work.schedules(),
            request.profile(),
            request.tuning(),
            request.budget(),
            request.progress());
    CudaPlan plan = plan(backend, model, tuning.choices());
    PartitionedPlan inParts = new PartitionedPlan(model, new GpuParts(frontend, plan));
    return closingOnFailure(
        inParts,
        () -> {
          if (!work.resident()) {
            return describe(inParts, model, shapes, tuning, templates, request);
          }
          List<Program> programs = shapes.stream().map(plan::prepare).toList();
          Map<String, String> configuration = configuration(programs.subList(0, 1), tuning);
          SavedPlan saved = saved(model, shapes, programs, templates);
          if (style.fuses()) {
            Slicer slicer = new Slicer(backend, plan, saved.choices());
            slicer.decide(request.samples());
            configuration.put("slices", slicer.describe());
            saved = saved.with(slicer.kept(), slicer.code());
          }
          return new CudaCandidate(
              new ResidentPlan(plan, inParts, request.progress()),
              saved,
              tuning.results(),
              configuration,
              Placements.of(programs.getFirst()));
        });
  }

  @Override
  public Plan open(Path folder, Progress progress) throws IOException {
    return open(SavedPlan.read(folder, false), progress);
  }

  @Override
  public Plan openTrusted(Path folder, Progress progress) throws IOException {
    return open(SavedPlan.read(folder, true), progress);
  }

  private Plan open(SavedPlan saved, Progress progress) {
    checkAvailable();
    Gpu gpu = Gpu.get();
    if (!saved.machine().equals(machine(gpu))) {
      progress.notice(
          "this bundle was tuned and verified on %s, and this is %s: kernels are recompiled where they must be; optimize again for a plan that is measured here"
              .formatted(saved.machine(), machine(gpu)));
    }
    CudaPlan plan =
        plan(Backend.of(style, saved.code(), saved.templates()), saved.model(), saved.choices());
    PartitionedPlan inParts = new PartitionedPlan(saved.model(), new GpuParts(frontend, plan));
    return closingOnFailure(
        inParts,
        () -> {
          try {
            Slicer.restore(plan, saved.slicings());
            checkChoices(saved.shapes().stream().map(plan::prepare).toList(), saved, progress);
            return new ResidentPlan(plan, inParts, progress);
          } catch (UnsupportedModelException needsFallback) {
            List<Leg> legs =
                saved.shapes().stream().flatMap(each -> inParts.prepare(each).stream()).toList();
            checkChoices(programs(legs), saved, progress);
            progress.notice(
                "ONNX Runtime runs some or all of this model on the CPU; the bundle's report names the nodes");
            return inParts;
          }
        });
  }

  private CudaPlan plan(Backend backend, Model model, Map<String, String> choices) {
    return new CudaPlan(
        backend,
        model.signature(),
        shapes -> frontend.lower(frontend.specialize(model.onnx(), shapes)),
        choices);
  }

  private static <T> T closingOnFailure(Plan plan, Supplier<T> work) {
    try {
      return work.get();
    } catch (RuntimeException | Error e) {
      plan.close();
      throw e;
    }
  }

  private static void checkChoices(List<Program> programs, SavedPlan saved, Progress progress) {
    Map<String, String> used = choices(programs);
    long replaced =
        used.entrySet().stream()
            .filter(e -> !e.getValue().equals(saved.choices().get(e.getKey())))
            .count();
    if (replaced > 0) {
      progress.notice(
          "%s of the bundle's %s kernel choices do not exist with this GPU, Lathe or libraries, and untuned ones replace them"
              .formatted(replaced, used.size()));
    }
  }

  private static String machine(Gpu gpu) {
    int driver = gpu.driverVersion();
    return "%s (sm_%s, driver for CUDA %s.%s)"
        .formatted(gpu.name(), gpu.capability(), driver / 1000, driver % 1000 / 10);
  }

  private static List<Program> programs(List<Leg> legs) {
    return legs.stream().flatMap(leg -> GpuParts.program(leg).stream()).toList();
  }

  private static Map<String, String> choices(List<Program> programs) {
    Map<String, String> choices = new HashMap<>();
    for (Program program : programs) {
      List<Step> steps = program.steps();
      List<String> variants = program.variants();
      for (int i = 0; i < steps.size(); i++) {
        choices.put(Task.key(steps.get(i).operation()), variants.get(i));
      }
    }
    return choices;
  }

  /** Describes a plan that falls back, by the first case that does. */
  private Candidate describe(
      PartitionedPlan plan,
      Model model,
      List<Map<String, Shape>> shapes,
      Tuner.Tuned tuning,
      List<Template> templates,
      BuildRequest request) {
    List<List<Leg.Timed>> calls = request.samples().stream().map(plan::measure).toList();
    List<Leg.Timed> shown =
        calls.stream()
            .filter(call -> call.stream().anyMatch(timed -> timed.leg().isOnCpu()))
            .findFirst()
            .orElse(calls.getFirst());
    List<Leg> legs = calls.stream().flatMap(List::stream).map(Leg.Timed::leg).toList();
    Map<String, String> configuration =
        configuration(programs(shown.stream().map(Leg.Timed::leg).toList()), tuning);
    configuration.put("onnxruntime", Fallback.version());
    configuration.put("fallback", Placements.cost(shown));
    request.progress().notice(name + ": " + Placements.cost(shown));
    return new CudaCandidate(
        plan,
        saved(model, shapes, programs(legs), templates),
        tuning.results(),
        configuration,
        Placements.of(shown));
  }

  private static SavedPlan saved(
      Model model,
      List<Map<String, Shape>> shapes,
      List<Program> programs,
      List<Template> templates) {
    Map<String, byte[]> code = new HashMap<>();
    programs.forEach(program -> code.putAll(program.code()));
    Map<String, String> choices = choices(programs);
    return new SavedPlan(
        model,
        machine(Gpu.get()),
        shapes,
        choices,
        List.of(),
        code,
        UserKernels.used(templates, choices.values()));
  }

  private static Map<String, String> configuration(List<Program> call, Tuner.Tuned tuned) {
    List<Result> tuning = tuned.results();
    Map<String, String> configuration = new LinkedHashMap<>();
    configuration.put("gpu", machine(Gpu.get()));
    configuration.put("cudnn", Cudnn.get().version());
    configuration.put("cublaslt", CublasLt.get().version());
    configuration.put("nvrtc", Nvrtc.get().version());
    configuration.put(
        "launches", Long.toString(call.stream().mapToLong(p -> p.launches().size()).sum()));
    configuration.put("tasks", Integer.toString(tuning.size()));
    configuration.put("trials", Long.toString(tuning.stream().mapToLong(Result::newTrials).sum()));
    configuration.put(
        "trials from records",
        Long.toString(tuning.stream().mapToLong(Result::recordedTrials).sum()));
    configuration.put(
        "choices overruled by the whole plan",
        Long.toString(
            tuning.stream()
                .filter(t -> t.count() > 0)
                .filter(t -> !t.best().variant().equals(tuned.choices().get(t.key())))
                .count()));
    return configuration;
  }
}
