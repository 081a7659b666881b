package io.lathe.internal.cuda;

import io.lathe.error.OutOfRangeException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.bundle.Opening;
import io.lathe.internal.bundle.Preloading;
import io.lathe.internal.bundle.RuntimeFacts;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.driver.Nvrtc;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.cuda.exec.Program;
import io.lathe.internal.cuda.exec.SlicingPlan;
import io.lathe.internal.cuda.library.CublasLt;
import io.lathe.internal.cuda.library.Cudnn;
import io.lathe.internal.cuda.tune.StepProfiler;
import io.lathe.internal.kernel.device.PlanFormat;
import io.lathe.internal.kernel.device.SavedPlan;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.partition.BranchingPlan;
import io.lathe.internal.kernel.partition.CpuStages;
import io.lathe.internal.kernel.partition.Leg;
import io.lathe.internal.kernel.partition.PartitionedPlan;
import io.lathe.internal.ort.Fallback;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.role.ProviderRole;
import io.lathe.internal.util.Background;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.OpenOptions;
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
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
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

    @Override
    public ProviderRole role() {
      return new ProviderRole.Standard();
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

    @Override
    public ProviderRole role() {
      return new ProviderRole.Rescue(new Tuned().name(), true);
    }
  }

  /** As {@link Tuned}, in FP32 with large products in TF32: for values that FP16 cannot hold. */
  public static final class Tf32 extends CudaProvider {
    public Tf32() {
      super("cuda-tf32", Style.TF32);
    }

    @Override
    public ProviderRole role() {
      return new ProviderRole.Rescue(new Tuned().name(), false);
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

  private CudaProvider(String name, Style style) {
    this.name = name;
    this.style = style;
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
    return switch (style.formats()) {
      case FP32 -> Precision.FP32;
      case TF32 -> Precision.TF32;
      case FP16, AS_TYPED -> Precision.FP16;
      case FP8 -> Precision.FP8;
    };
  }

  @Override
  public boolean isBaseline() {
    return !style.fuses();
  }

  /** A call that leaves FP16's range is repeated in a wider precision. */
  @Override
  public boolean hasFullRange() {
    return true;
  }

  @Override
  public void checkInstalled() {
    Gpu.checkDriver();
  }

  @Override
  public void checkAvailable() {
    // This needs the driver, NVRTC and cuBLASLt in turn, and names the first that is missing.
    Cudnn.get();
    Gpu.get().checkChosen();
  }

  @Override
  public Background preload() {
    Background work = new Background();
    Preloader.start(work, EnumSet.allOf(Preloader.Need.class));
    return work;
  }

  @Override
  public Opening preload(Path plan) {
    Background work = new Background();
    Supplier<Model> model = work.supply(() -> PlanFormat.model(plan));
    Preloader.start(work, Preloader.needs(plan));
    return new Opening() {
      @Override
      public Plan open(OpenOptions options) throws IOException {
        return CudaProvider.this.open(
            CudaIndex.FORMAT.read(plan, options.trustsKernels(), model), plan, options);
      }

      @Override
      public void close() {
        work.close();
      }
    };
  }

  @Override
  public Map<String, String> fingerprint() {
    return Map.of(
        "gpu", CudaIndex.describe(Gpu.get()),
        "multiprocessors", Integer.toString(Gpu.get().multiprocessors()),
        "cudnn", Cudnn.get().version(),
        "cublaslt", CublasLt.get().version(),
        "nvrtc", Nvrtc.get().version(),
        "onnxruntime", Fallback.build());
  }

  /** A saved plan is lowered again when it opens, by code in other jars than the provider's. */
  @Override
  public Map<String, String> environment(Path folder) {
    Map<String, String> facts = new HashMap<>(fingerprint());
    facts.put("lathe-graph", RuntimeFacts.build(Rewriter.class));
    facts.put("lathe-kernel", RuntimeFacts.build(Schedule.class));
    return facts;
  }

  @Override
  public List<Map<String, Shape>> tunedShapes(Path folder) throws IOException {
    // Reading runs none of a user's code.
    return CudaIndex.FORMAT.read(folder, true).index().inputShapes();
  }

  @Override
  public Optional<Profile> profile(Model model, Map<String, Tensor> inputs, Progress progress) {
    Frontend frontend = new Frontend(Style.HALF, true);
    Backend backend = Backend.of(Style.HALF, Map.of());
    Model prepared = frontend.prepare(model);
    Optional<Schedule> whole = frontend.whole(prepared.onnx(), Schedule.shapes(inputs));
    if (whole.isPresent()) {
      return Optional.of(StepProfiler.profile(backend, whole.get(), progress));
    }
    FallbackProbe survey = FallbackProbe.of(frontend, prepared, List.of(inputs));
    return Optional.of(
        survey.profile(schedule -> StepProfiler.profile(backend, schedule, progress)));
  }

  @Override
  public Candidate build(BuildRequest request) {
    return new Frontend(style, false)
        .branches(request.rewritten(), request.samples().getFirst())
        .map(found -> BranchingPlan.build(found, request, this::buildOne, this::buildUnseen))
        .orElseGet(() -> buildOne(request));
  }

  private Candidate buildOne(BuildRequest request) {
    return new CudaBuild(name, style, request).candidate();
  }

  /** No other plan is there to take over from one that does not suit its first call. */
  private Candidate buildUnseen(BuildRequest request) {
    try {
      return new CudaBuild(name, style == Style.FP8 ? Style.FUSED : style, request).candidate();
    } catch (OutOfRangeException _) {
      return new CudaBuild(name, Style.TF32, request).candidate();
    }
  }

  /** Returns a plan for a rewritten model without any trial, and without a form for all sizes. */
  public Plan untuned(Model rewritten) {
    Frontend frontend = new Frontend(style, false);
    return ResidentPlan.untuned(frontend, Backend.of(style, Map.of()), frontend.prepare(rewritten));
  }

  @Override
  public Plan open(Path folder, Progress progress) throws IOException {
    return open(folder, OpenOptions.defaults().withProgress(progress));
  }

  @Override
  public Plan open(Path folder, OpenOptions options) throws IOException {
    return open(CudaIndex.FORMAT.read(folder, options.trustsKernels()), folder, options);
  }

  private Plan open(SavedPlan<CudaIndex> saved, Path folder, OpenOptions options)
      throws IOException {
    return BranchingPlan.open(
        open(saved, options),
        folder,
        way -> open(way, options),
        this::buildUnseen,
        options.progress());
  }

  private Plan open(SavedPlan<CudaIndex> saved, OpenOptions options) {
    Progress progress = options.progress();
    checkAvailable();
    Gpu gpu = Gpu.get();
    if (!saved.index().machine().equals(CudaIndex.describe(gpu))) {
      progress.notice(
          "this bundle was tuned and verified on %s, and this is %s: kernels are recompiled where they must be; optimize again for a plan that is measured here"
              .formatted(saved.index().machine(), CudaIndex.describe(gpu)));
    }
    try (Background background = new Background()) {
      return open(saved, options, background);
    }
  }

  private Plan open(SavedPlan<CudaIndex> saved, OpenOptions options, Background background) {
    Progress progress = options.progress();
    Backend backend = CudaIndex.backend(saved, style);
    GpuParts parts =
        GpuParts.of(saved.index().frontend(style), backend, saved.model(), saved.index().choices());
    CudaPlan plan = parts.whole();
    Optional<OpenPlan> other = Optional.ofNullable(saved.index().otherShapes());
    Consumer<String> refusal =
        reason -> progress.notice("each new shape is compiled when it first comes: " + reason);
    Supplier<Optional<OpenForms>> forms =
        background.supply(
            () ->
                other.flatMap(
                    open ->
                        OpenForms.of(
                                saved.index().frontend(style),
                                saved.model(),
                                open.sampleShapes(),
                                refusal)
                            .flatMap(
                                found ->
                                    found.on(backend, open.sizeClasses().getFirst(), refusal))));
    PartitionedPlan inParts =
        new PartitionedPlan(saved.model(), parts, new CpuStages(options.threads().orElse(0)));
    return CudaBuild.closingOnFailure(
        inParts,
        () -> {
          if (saved.index().inputShapes().stream().allMatch(each -> restore(parts, saved, each))) {
            checkChoices(
                saved.index().inputShapes().stream().map(plan::prepare).toList(), saved, progress);
            SlicingPlan whole =
                forms
                    .get()
                    .<SlicingPlan>map(found -> found.load(plan, other.orElseThrow()))
                    .orElse(plan);
            return new ResidentPlan(whole, inParts, progress);
          }
          List<Leg> legs =
              saved.index().inputShapes().stream()
                  .flatMap(each -> inParts.prepare(each).stream())
                  .toList();
          checkChoices(GpuParts.programs(legs), saved, progress);
          progress.notice(
              "ONNX Runtime runs some or all of this model on the CPU; the bundle's report names the nodes");
          return new FallbackPlan(inParts, parts);
        });
  }

  /** Makes the programs of the whole model for these shapes, if the GPU can run all of it. */
  private static boolean restore(
      GpuParts parts, SavedPlan<CudaIndex> saved, Map<String, Shape> shapes) {
    if (!parts.lowerings().supports(shapes)) {
      return false;
    }
    Slicer.restore(
        parts.whole(),
        saved.index().slicedCalls().stream().filter(each -> each.shapes().equals(shapes)).toList());
    parts.whole().prepare(shapes);
    return true;
  }

  private static void checkChoices(
      List<Program> programs, SavedPlan<CudaIndex> saved, Progress progress) {
    Map<String, String> used = Program.choices(programs);
    long replaced =
        used.entrySet().stream()
            .filter(e -> !e.getValue().equals(saved.index().choices().get(e.getKey())))
            .count();
    if (replaced > 0) {
      progress.notice(
          "%s of the bundle's %s kernel choices do not exist with this GPU, Lathe or libraries, and untuned ones replace them"
              .formatted(replaced, used.size()));
    }
  }
}
