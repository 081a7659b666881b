package io.lathe.internal.cuda;

import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.driver.Nvrtc;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.Catalog;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.cuda.exec.Program;
import io.lathe.internal.cuda.library.CublasLt;
import io.lathe.internal.cuda.library.Cudnn;
import io.lathe.internal.cuda.lower.Lowering;
import io.lathe.internal.cuda.lower.Schedule;
import io.lathe.internal.cuda.lower.Step;
import io.lathe.internal.cuda.lower.Style;
import io.lathe.internal.cuda.tune.StepProfiler;
import io.lathe.internal.cuda.tune.Tuner;
import io.lathe.internal.cuda.tune.TuningRecord;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.Placement;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** Our GPU back end, as one provider for each style of lowering. */
public abstract sealed class CudaProvider implements Provider {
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

  @Override
  public Device device() {
    return Device.CUDA;
  }

  @Override
  public Precision precision() {
    return style == Style.PLAIN ? Precision.FP32 : Precision.FP16;
  }

  @Override
  public boolean isBaseline() {
    return !style.fuses();
  }

  @Override
  public void checkAvailable() {
    // This needs the driver, NVRTC and cuBLASLt in turn, and names the first that is missing.
    Cudnn.get();
  }

  @Override
  public Optional<Profile> profile(Model model, Map<String, Tensor> inputs, Progress progress) {
    OnnxModel fixed = rewriter().fixShapes(model.onnx(), CudaPlan.shapes(inputs)).model();
    Schedule schedule = Lowering.lower(fixed, Style.HALF);
    return Optional.of(StepProfiler.profile(Backend.of(Style.HALF, Map.of()), schedule, progress));
  }

  @Override
  public Candidate build(BuildRequest request) {
    Model model = request.rewritten();
    List<Map<String, Shape>> shapes =
        request.samples().stream().map(CudaPlan::shapes).distinct().toList();
    Backend backend = Backend.of(style, Map.of());
    List<TuningRecord> tuning =
        Tuner.tune(
            backend,
            shapes.stream().map(each -> lower(model, each)).toList(),
            request.profile(),
            request.budget(),
            request.progress());
    Map<String, String> choices =
        tuning.stream().collect(Collectors.toMap(TuningRecord::key, task -> task.best().variant()));
    CudaPlan plan = plan(backend, model, choices);
    try {
      return describe(plan, model, shapes, tuning);
    } catch (RuntimeException e) {
      plan.close();
      throw e;
    }
  }

  @Override
  public Plan open(Path folder, Progress progress) throws IOException {
    Gpu gpu = Gpu.get();
    SavedPlan saved = SavedPlan.read(folder);
    if (!saved.machine().equals(machine(gpu))) {
      progress.notice(
          "this bundle was tuned and verified on %s, and this is %s: kernels are recompiled where they must be; optimize again for a plan that is measured here"
              .formatted(saved.machine(), machine(gpu)));
    }
    CudaPlan plan = plan(Backend.of(style, saved.code()), saved.model(), saved.choices());
    try {
      Map<String, String> used = new HashMap<>();
      saved.shapes().forEach(shapes -> used.putAll(choices(plan.prepare(shapes))));
      long replaced =
          used.entrySet().stream()
              .filter(e -> !e.getValue().equals(saved.choices().get(e.getKey())))
              .count();
      if (replaced > 0) {
        progress.notice(
            "%s of the bundle's %s kernel choices do not exist with this GPU, Lathe or libraries, and untuned ones replace them"
                .formatted(replaced, used.size()));
      }
      return plan;
    } catch (RuntimeException e) {
      plan.close();
      throw e;
    }
  }

  private CudaPlan plan(Backend backend, Model model, Map<String, String> choices) {
    return new CudaPlan(backend, model.signature(), shapes -> lower(model, shapes), choices);
  }

  private Schedule lower(Model model, Map<String, Shape> shapes) {
    return Lowering.lower(rewriter().specialize(model.onnx(), shapes).model(), style);
  }

  private static Rewriter rewriter() {
    return new Rewriter(new OrtEvaluator());
  }

  private static String machine(Gpu gpu) {
    int driver = gpu.driverVersion();
    return "%s (sm_%s, driver for CUDA %s.%s)"
        .formatted(gpu.name(), gpu.capability(), driver / 1000, driver % 1000 / 10);
  }

  private static Map<String, String> choices(Program program) {
    Map<String, String> choices = new HashMap<>();
    List<Step> steps = program.schedule().steps();
    List<String> variants = program.variants();
    for (int i = 0; i < steps.size(); i++) {
      choices.put(Catalog.key(steps.get(i).operation()), variants.get(i));
    }
    return choices;
  }

  private Candidate describe(
      CudaPlan plan, Model model, List<Map<String, Shape>> shapes, List<TuningRecord> tuning) {
    Map<String, String> choices = new HashMap<>();
    Map<String, byte[]> code = new HashMap<>();
    for (Map<String, Shape> each : shapes) {
      Program program = plan.prepare(each);
      choices.putAll(choices(program));
      code.putAll(program.code());
    }
    Program first = plan.prepare(shapes.getFirst());
    String machine = machine(Gpu.get());
    Map<String, String> configuration = new LinkedHashMap<>();
    configuration.put("gpu", machine);
    configuration.put("cudnn", Cudnn.get().version());
    configuration.put("cublaslt", CublasLt.get().version());
    configuration.put("nvrtc", Nvrtc.get().version());
    configuration.put("launches", Integer.toString(first.launches().size()));
    configuration.put("tasks", Integer.toString(tuning.size()));
    configuration.put(
        "trials", Long.toString(tuning.stream().mapToLong(t -> t.trials().size()).sum()));
    SavedPlan saved = new SavedPlan(model, machine, shapes, choices, code);
    return new CudaCandidate(plan, saved, tuning, configuration, placements(first));
  }

  private static List<Placement> placements(Program program) {
    List<Placement> placements = new ArrayList<>();
    List<Step> steps = program.schedule().steps();
    List<String> variants = program.variants();
    for (int i = 0; i < steps.size(); i++) {
      placements.add(placement(steps.get(i).nodes(), variants.get(i)));
    }
    if (!program.schedule().free().isEmpty()) {
      placements.add(placement(program.schedule().free(), "a view of memory, with no kernel"));
    }
    return placements;
  }

  private static Placement placement(List<Node> nodes, String implementation) {
    return new Placement(nodes.stream().map(Node::name).toList(), Device.CUDA, implementation);
  }
}
