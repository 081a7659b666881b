package io.lathe.internal.openvino;

import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.InputAdapter;
import io.lathe.internal.graph.Node;
import io.lathe.internal.plan.BuiltCandidate;
import io.lathe.internal.util.LibraryFiles;
import io.lathe.internal.util.OptionRules;
import io.lathe.internal.util.OptionRules.Rule;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Placement;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.TensorType;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The rewritten model on OpenVINO's CPU plugin, in FP32. */
public final class OpenVinoProvider implements Provider {
  private static final String NAME = "openvino";

  /** Each has its own repacked weights and activations. */
  private static final int MAX_FIXED = 4;

  private static final OptionRules OPTIONS =
      new OptionRules(
          NAME,
          Map.of(
              ParsedModel.THREADS,
              Rule.COUNT,
              "NUM_STREAMS",
              Rule.COUNT,
              "PERFORMANCE_HINT",
              Rule.oneOf("LATENCY", "THROUGHPUT"),
              "ENABLE_CPU_PINNING",
              Rule.oneOf("YES", "NO"),
              "ENABLE_HYPER_THREADING",
              Rule.oneOf("YES", "NO"),
              "SCHEDULING_CORE_TYPE",
              Rule.oneOf("ANY_CORE", "PCORE_ONLY", "ECORE_ONLY")));

  /** What the CPU plugin narrows without a word, and the sample may not show. */
  private static final Set<DataType> NARROWED =
      Set.of(DataType.FLOAT64, DataType.UINT32, DataType.UINT64);

  private final Map<String, String> options;

  public OpenVinoProvider() {
    this(Map.of());
  }

  private OpenVinoProvider(Map<String, String> options) {
    this.options = new TreeMap<>(options);
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public Device device() {
    return Device.CPU;
  }

  @Override
  public Precision precision() {
    return Precision.FP32;
  }

  @Override
  public Provider withOptions(Map<String, String> given) {
    OPTIONS.check(given);
    return new OpenVinoProvider(given);
  }

  @Override
  public void checkInstalled() {
    Installation.require(System.getenv());
  }

  @Override
  public void checkAvailable() {
    OpenVino.get();
  }

  /** The library's file stands for its version, since asking would load it outside a worker. */
  @Override
  public Map<String, String> fingerprint() {
    return Map.of(NAME, LibraryFiles.describe(Installation.require(System.getenv())));
  }

  @Override
  public Optional<Path> library() {
    return Installation.find(System.getenv());
  }

  @Override
  public Candidate build(BuildRequest request) {
    Model model = request.rewritten();
    Graph graph = model.onnx().graph();
    checkPorts(graph);
    boolean dynamic =
        model.signature().inputs().stream().anyMatch(input -> input.type().shape().isEmpty());
    List<Map<String, Shape>> shapes =
        request.samples().stream()
            .filter(sample -> dynamic && !InputAdapter.isNeeded(graph, sample))
            .map(OpenVinoPlan::shapesOf)
            .distinct()
            .limit(MAX_FIXED)
            .toList();
    OpenVinoPlan plan =
        new OpenVinoPlan(new OpenVinoRecipe(model, options, shapes), request.progress());
    try {
      plan.keepWhatAgrees(request.samples());
      List<String> nodes = graph.nodes().stream().map(Node::name).toList();
      String version = OpenVino.get().version();
      return new BuiltCandidate(
          plan,
          plan.recipe()::save,
          configuration(plan, version),
          List.of(new Placement(nodes, Device.CPU, "OpenVINO " + version + " (CPU)")));
    } catch (RuntimeException e) {
      plan.close();
      throw e;
    }
  }

  private static void checkPorts(Graph graph) {
    for (String name : Stream.concat(graph.inputs().stream(), graph.outputs().stream()).toList()) {
      DataType type = graph.type(name).map(TensorType::dataType).orElse(null);
      if (type == null || type == DataType.STRING || type.isNarrow()) {
        throw new UnsupportedModelException(
            "'%s' is %s, which Lathe does not pass to OpenVINO"
                .formatted(name, type == null ? "no tensor" : type));
      }
      if (NARROWED.contains(type)) {
        throw new UnsupportedModelException(
            "'%s' is %s, which OpenVINO would compute in a narrower type".formatted(name, type));
      }
    }
  }

  private static Map<String, String> configuration(OpenVinoPlan plan, String version) {
    Map<String, String> configuration = new LinkedHashMap<>();
    configuration.put(NAME, version);
    configuration.put("precision", plan.property("INFERENCE_PRECISION_HINT"));
    configuration.put("threads", plan.property("INFERENCE_NUM_THREADS"));
    configuration.put("streams", plan.property("NUM_STREAMS"));
    if (!plan.recipe().fixed().isEmpty()) {
      configuration.put("compiled apart for", plan.recipe().fixed().toString());
    }
    return configuration;
  }

  @Override
  public Plan open(Path folder, Progress progress) {
    return open(folder, OpenOptions.defaults().withProgress(progress));
  }

  @Override
  public Plan open(Path folder, OpenOptions given) {
    OpenVinoRecipe saved = OpenVinoRecipe.read(folder, given.progress());
    OPTIONS.check(saved.options());
    Map<String, String> fitted = new TreeMap<>(saved.options());
    // A saved number is the user's own choice, and stays as far as this machine allows.
    int allowed = Runtime.getRuntime().availableProcessors();
    fitted.computeIfPresent(
        ParsedModel.THREADS, (_, count) -> Long.toString(Math.min(Long.parseLong(count), allowed)));
    given.threads().ifPresent(count -> fitted.put(ParsedModel.THREADS, Integer.toString(count)));
    return new OpenVinoPlan(
        new OpenVinoRecipe(saved.model(), fitted, saved.fixed()), given.progress());
  }
}
