package io.lathe.internal.ort;

import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession.SessionOptions;
import ai.onnxruntime.providers.OrtCUDAProviderOptions;
import ai.onnxruntime.providers.OrtTensorRTProviderOptions;
import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import io.lathe.error.UnavailableException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.guard.DivisionGuard;
import io.lathe.internal.machine.ChosenGpu;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.util.LibraryFiles;
import io.lathe.internal.util.OptionRules;
import io.lathe.internal.util.Scratch;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.Placement;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The user's own model on one of ONNX Runtime's GPU execution providers, as a baseline. */
public abstract class GpuProvider implements Provider {
  /** ONNX Runtime's CUDA kernels, with cuDNN and cuBLAS. */
  public static final class Cuda extends GpuProvider {
    public Cuda() {
      this(Map.of());
    }

    private Cuda(Map<String, String> options) {
      super(GpuOptions.CUDA, "CUDAExecutionProvider", options);
    }

    @Override
    public Provider withOptions(Map<String, String> given) {
      return new Cuda(given);
    }

    @Override
    public Precision precision() {
      return "0".equals(options.get(GpuOptions.TF32)) ? Precision.FP32 : Precision.TF32;
    }

    @Override
    public void checkAvailable() {
      checkInstalled();
      require(
          "CUDA",
          "CUDA's runtime, cuBLAS, cuRAND and cuDNN 9",
          session -> addCuda(session, Map.of()));
    }

    @Override
    void append(SessionOptions session, Map<String, String> chosen, Optional<Path> engines)
        throws OrtException {
      addCuda(session, chosen);
    }
  }

  /** TensorRT's engines, with ONNX Runtime's CUDA kernels for the nodes that it declines. */
  public static final class TensorRt extends GpuProvider {
    public TensorRt() {
      this(Map.of());
    }

    private TensorRt(Map<String, String> options) {
      super(GpuOptions.TENSOR_RT, "TensorrtExecutionProvider", options);
    }

    @Override
    public Provider withOptions(Map<String, String> given) {
      return new TensorRt(given);
    }

    /** TensorRT uses TF32 by default, and ONNX Runtime has no option against it. */
    @Override
    public Precision precision() {
      return "1".equals(options.get(GpuOptions.FP16)) ? Precision.FP16 : Precision.TF32;
    }

    @Override
    public Duration compileTime() {
      return Duration.ofMinutes(20);
    }

    @Override
    public void checkAvailable() {
      checkInstalled();
      // TensorRT is only loaded, and the probe runs on CUDA, so that no engine is built.
      require(
          "TensorRT",
          "TensorRT 10, CUDA's runtime, cuBLAS, cuRAND and cuDNN 9",
          session -> {
            try (SessionOptions unused = new SessionOptions()) {
              addTensorRt(unused, Map.of());
            }
            addCuda(session, Map.of());
          });
    }

    @Override
    void append(SessionOptions session, Map<String, String> chosen, Optional<Path> engines)
        throws OrtException {
      Map<String, String> all = new TreeMap<>(chosen);
      engines.ifPresent(
          folder -> {
            all.put("trt_engine_cache_enable", "1");
            all.put("trt_engine_cache_path", folder.toString());
          });
      addTensorRt(session, all);
      addCuda(session, Map.of());
    }

    private static void addTensorRt(SessionOptions session, Map<String, String> chosen)
        throws OrtException {
      // TensorRT's library needs CUDA's, which only making these options unpacks from the jar.
      new OrtCUDAProviderOptions(ChosenGpu.index()).close();
      try (OrtTensorRTProviderOptions options = new OrtTensorRTProviderOptions(ChosenGpu.index())) {
        for (Map.Entry<String, String> option : chosen.entrySet()) {
          options.add(option.getKey(), option.getValue());
        }
        session.addTensorrt(options);
      }
    }
  }

  private static final String LIBRARY = System.mapLibraryName("onnxruntime_providers_cuda");

  final Map<String, String> options;
  private final OptionRules rules;
  private final String executionProvider;

  private record Built(
      Plan plan, GpuRecipe recipe, Map<String, String> configuration, List<Placement> placements)
      implements Candidate {
    @Override
    public void save(Path folder) throws IOException {
      recipe.save(folder);
    }
  }

  GpuProvider(OptionRules rules, String executionProvider, Map<String, String> options) {
    rules.check(options);
    this.rules = rules;
    this.executionProvider = executionProvider;
    this.options = new TreeMap<>(options);
  }

  /** Adds the execution providers to a session, with ONNX Runtime's options for the first. */
  abstract void append(SessionOptions session, Map<String, String> chosen, Optional<Path> engines)
      throws OrtException;

  @Override
  public String name() {
    return rules.provider();
  }

  @Override
  public Device device() {
    return Device.CUDA;
  }

  @Override
  public boolean isBaseline() {
    return true;
  }

  /** Looks where ONNX Runtime will: in the folder that its property names, or else in its jar. */
  @Override
  public void checkInstalled() {
    String folder = System.getProperty("onnxruntime.native.path");
    boolean present =
        folder != null
            ? Files.exists(Path.of(folder, LIBRARY))
            : Stream.of("linux-x64", "linux-aarch64", "win-x64")
                .map(system -> "/ai/onnxruntime/native/" + system + "/" + LIBRARY)
                .anyMatch(resource -> OrtEnvironment.class.getResource(resource) != null);
    if (!present) {
      throw new UnavailableException(
          "ONNX Runtime's GPU build is absent. Put the onnxruntime_gpu jar first on the class path (LATHE_CLASSPATH).");
    }
  }

  /** NVIDIA's files stand for their versions, since asking would load them outside a worker. */
  @Override
  public Map<String, String> fingerprint() {
    List<String> libraries =
        LibraryFiles.loaderPath(System.getenv())
            .flatMap(
                folder ->
                    LibraryFiles.children(folder, "lib{cudart,cublas,cudnn,nvinfer}.so.*").stream())
            .map(LibraryFiles::describe)
            .toList();
    return Map.of("onnxruntime", Ort.version(), "libraries", libraries.toString());
  }

  /** Makes a tiny session, since only that shows whether the libraries load and find a GPU. */
  private static void require(String title, String libraries, Setup setup) {
    GraphBuilder graph = new GraphBuilder(17);
    Model probe =
        Model.of(ShapeInference.infer(graph.build(graph.op("Relu", graph.input("x", 1)))));
    Setup quiet =
        session -> {
          SessionSettings.SHIPPED.withThreads(1).applyTo(session);
          setup.applyTo(session);
        };
    try {
      Session.open(probe, quiet).close();
    } catch (BadInputException e) {
      throw new UnavailableException(
          ("ONNX Runtime's %s provider does not start. It needs a GPU with NVIDIA's driver, and %s on"
                  + " the loader's path (LD_LIBRARY_PATH); the jar from Maven is built for CUDA 12. %s")
              .formatted(
                  title,
                  libraries,
                  e.getCause() instanceof OrtException cause ? Ort.reason(cause) : e.getMessage()),
          e);
    }
  }

  private static void addCuda(SessionOptions session, Map<String, String> chosen)
      throws OrtException {
    try (OrtCUDAProviderOptions options = new OrtCUDAProviderOptions(ChosenGpu.index())) {
      for (Map.Entry<String, String> option : chosen.entrySet()) {
        options.add(option.getKey(), option.getValue());
      }
      session.addCUDA(options);
    }
  }

  @Override
  public Candidate build(BuildRequest request) {
    try {
      Model model = request.original();
      GpuPlan plan = load(new GpuRecipe(model, options, EngineCache.EMPTY), request.progress());
      try {
        // For a dynamic shape, TensorRT builds its engine only when a call shows the size.
        request.samples().forEach(sample -> plan.run(sample).close());
        GpuRecipe recipe = new GpuRecipe(model, options, plan.engines());
        return new Built(
            plan, recipe, configuration(plan, recipe), plan.assignments().placements());
      } catch (IOException | RuntimeException e) {
        plan.close();
        throw e;
      }
    } catch (IOException e) {
      throw new LatheException("cannot keep the engine cache: " + e, e);
    }
  }

  private Map<String, String> configuration(GpuPlan plan, GpuRecipe recipe) {
    Map<String, String> configuration = new LinkedHashMap<>();
    configuration.put("onnxruntime", Ort.version());
    configuration.put("execution provider", executionProvider);
    if (recipe.engines().engines() > 0) {
      configuration.put("cached engines", Long.toString(recipe.engines().engines()));
    }
    boolean whole = plan.assignments().on(Assignments.CPU).isEmpty();
    configuration.put("fallback", whole ? "none" : plan.assignments().fallback());
    return configuration;
  }

  @Override
  public Plan open(Path folder, Progress progress) throws IOException {
    GpuRecipe recipe = GpuRecipe.read(folder, progress);
    rules.check(recipe.options());
    GpuPlan plan = load(recipe, progress);
    if (!recipe.engines().files().keySet().containsAll(plan.cachedFiles())) {
      progress.notice("the bundle's engines are for another GPU or version, and were built again");
    }
    return plan;
  }

  private GpuPlan load(GpuRecipe recipe, Progress progress) throws IOException {
    Scratch scratch = Scratch.create();
    Runner runner = null;
    try {
      Path engines = GpuPlan.enginesIn(scratch.folder());
      recipe.engines().write(engines);
      Model model = named(recipe.model(), scratch.folder());
      runner = new Runner(model, setup(recipe.options(), Optional.of(engines)));
      Assignments assignments = Assignments.of(runner.session());
      judge(assignments, recipe.options(), progress);
      return new GpuPlan(new OrtPlan(model.signature(), runner, Map.of()), assignments, scratch);
    } catch (IOException | RuntimeException e) {
      Optional.ofNullable(runner).ifPresent(Runner::close);
      scratch.close();
      throw e;
    }
  }

  /** An engine's name is a hash of the model's file name too, which must be the bundle's. */
  private Model named(Model model, Path folder) {
    if (this instanceof Cuda
        || model.source().filter(file -> file.endsWith(GpuRecipe.MODEL)).isPresent()) {
      return model;
    }
    model.write(folder.resolve(GpuRecipe.MODEL));
    return Model.of(model.onnx(), folder.resolve(GpuRecipe.MODEL));
  }

  private Setup setup(Map<String, String> given, Optional<Path> engines) {
    Map<String, String> chosen = new TreeMap<>(given);
    chosen.remove(GpuOptions.CPU_FALLBACK);
    return new Setup() {
      @Override
      public void applyTo(SessionOptions session) throws OrtException {
        SessionSettings.SHIPPED.applyTo(session);
        Assignments.record(session);
        append(session, chosen, engines);
      }

      @Override
      public Model guarded(Model model) {
        return DivisionGuard.apply(model, EnumSet.allOf(DivisionGuard.Fault.class));
      }

      @Override
      public Setup forAnotherGraph() {
        return setup(given, Optional.empty());
      }
    };
  }

  private void judge(Assignments assignments, Map<String, String> given, Progress progress) {
    if (assignments.on(executionProvider).isEmpty()) {
      throw new UnsupportedModelException(
          "ONNX Runtime gives no node of the model to its " + executionProvider);
    }
    if (assignments.on(Assignments.CPU).isEmpty()) {
      return;
    }
    if ("refuse".equals(given.get(GpuOptions.CPU_FALLBACK))) {
      throw new UnsupportedModelException(
          "%s is refuse, and %s".formatted(GpuOptions.CPU_FALLBACK, assignments.fallback()));
    }
    progress.notice(name() + ": " + assignments.fallback());
  }
}
