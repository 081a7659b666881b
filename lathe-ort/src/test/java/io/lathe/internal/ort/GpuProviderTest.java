package io.lathe.internal.ort;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.abort;

import ai.onnxruntime.OrtSession.SessionOptions;
import io.lathe.error.BadInputException;
import io.lathe.error.UnavailableException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.model.Model;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.Placement;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.assertj.core.data.Offset;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GpuProviderTest {
  private final Sketch s = new Sketch();
  private final List<String> notices = new ArrayList<>();
  private final Progress progress =
      new Progress() {
        @Override
        public void notice(String message) {
          notices.add(message);
        }
      };

  @TempDir Path folder;

  /** Adds no execution provider, so real sessions run on the CPU, and caches as TensorRT does. */
  private static final class StandIn extends GpuProvider {
    final List<Optional<Path>> caches = new ArrayList<>();
    String engine = "graph_sm90.engine";
    int enginesBuilt;

    StandIn(String claimed, Map<String, String> options) {
      super(GpuOptions.TENSOR_RT, claimed, options);
    }

    @Override
    public Precision precision() {
      return Precision.FP32;
    }

    @Override
    void append(SessionOptions session, Map<String, String> chosen, Optional<Path> engines) {
      caches.add(engines);
      try {
        if (engines.isPresent() && !Files.exists(engines.get().resolve(engine))) {
          Files.writeString(engines.get().resolve(engine), "built for " + chosen);
          enginesBuilt++;
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  @Test
  void precisionFollowsTheOptions() {
    Provider cuda = new GpuProvider.Cuda();
    Provider tensorRt = new GpuProvider.TensorRt();
    assertThat(List.of(cuda, tensorRt)).allMatch(each -> each.precision() == Precision.TF32);
    assertThat(cuda.withOptions(Map.of("use_tf32", "0")).precision()).isEqualTo(Precision.FP32);
    assertThat(tensorRt.withOptions(Map.of("trt_fp16_enable", "1")).precision())
        .isEqualTo(Precision.FP16);
    // ONNX Runtime would take this for 1, and compute in a precision that was not declared.
    assertThatThrownBy(() -> tensorRt.withOptions(Map.of("trt_fp16_enable", "True")))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("takes 0 or 1");
    assertThatThrownBy(() -> tensorRt.withOptions(Map.of("trt_int8_enable", "1")))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("no option 'trt_int8_enable'", "trt_fp16_enable");
  }

  @Test
  void aModelThatWouldRunWhollyOnTheCpuIsRefused() {
    assertThatThrownBy(
            () -> build(new StandIn("CUDAExecutionProvider", Map.of()), withDeterminant()))
        .isInstanceOf(UnsupportedModelException.class)
        .hasMessageContaining("no node of the model to its CUDAExecutionProvider");
  }

  @Test
  void nodesOnTheCpuAreNamedOrRefused() {
    Model model = layer();
    List<String> nodes = model.onnx().graph().nodes().stream().map(Node::name).toList();
    Candidate candidate = build(new StandIn(Assignments.CPU, Map.of()), model);
    candidate.plan().close();
    assertThat(candidate.placements())
        .singleElement()
        .satisfies(step -> assertThat(step.device()).isEqualTo(Device.CPU))
        .satisfies(step -> assertThat(step.nodes()).containsExactlyInAnyOrderElementsOf(nodes));
    assertThat(notices)
        .singleElement()
        .asString()
        .contains("3 of 3 nodes run on the CPU")
        .contains(nodes);
    assertThatThrownBy(
            () -> build(new StandIn(Assignments.CPU, Map.of("cpu_fallback", "refuse")), model))
        .isInstanceOf(UnsupportedModelException.class)
        .hasMessageContainingAll("cpu_fallback is refuse", nodes.getFirst());
  }

  @Test
  void enginesAndOptionsTravelInTheBundleWhichIsNeverWrittenTo() throws IOException {
    Candidate candidate =
        build(new StandIn(Assignments.CPU, Map.of("trt_fp16_enable", "1")), layer());
    candidate.plan().close();
    candidate.save(folder);
    assertThat(folder.resolve("engines/graph_sm90.engine"))
        .hasContent("built for {trt_fp16_enable=1}");

    StandIn sameGpu = new StandIn(Assignments.CPU, Map.of());
    sameGpu.open(folder, progress).close();
    assertThat(sameGpu.enginesBuilt).isZero();
    assertThat(sameGpu.caches.getFirst().orElseThrow()).doesNotExist();
    assertThat(notices).noneMatch(notice -> notice.contains("built again"));

    StandIn otherGpu = new StandIn(Assignments.CPU, Map.of());
    otherGpu.engine = "graph_sm80.engine";
    try (Plan _ = otherGpu.open(folder, progress)) {
      assertThat(otherGpu.caches.getFirst().orElseThrow().resolve(otherGpu.engine))
          .hasContent("built for {trt_fp16_enable=1}");
    }
    assertThat(folder.resolve("engines").resolve(otherGpu.engine)).doesNotExist();
    assertThat(notices).anyMatch(notice -> notice.contains("built again"));
  }

  @Test
  void aCallThatOverridesADefaultNeverGetsTheEngineThatHasItBuiltIn() {
    String x = s.batchInput(2, 200);
    String scale = s.overridable(200);
    Model model = s.model(s.op("Mul", x, scale));
    StandIn provider = new StandIn(Assignments.CPU, Map.of());
    try (Plan plan = build(provider, model).plan()) {
      plan.run(Map.of("x0", s.uniform(-1, 1, 2, 200), scale, s.uniform(-1, 1, 200)));
    }
    assertThat(provider.caches).extracting(Optional::isPresent).containsExactly(true, false);
  }

  @Tag("gpu")
  @Tag("ortgpu")
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void runsOnTheGpuNamesItsFallbackAndOpensAgain(boolean tensorRt) throws IOException {
    Provider provider =
        tensorRt
            ? new GpuProvider.TensorRt()
            : new GpuProvider.Cuda()
                .withOptions(Map.of("use_tf32", "0", "cudnn_conv_algo_search", "HEURISTIC"));
    try {
      provider.checkAvailable();
    } catch (UnavailableException e) {
      abort(e.getMessage());
    }
    Model model = withDeterminant();
    Candidate candidate = build(provider, model);
    candidate.plan().close();
    candidate.save(folder);
    assertThat(candidate.placements())
        .extracting(Placement::device)
        .contains(Device.CUDA, Device.CPU);
    assertThat(candidate.configuration().get("fallback")).contains("Det");
    assertThat(candidate.configuration().containsKey("cached engines")).isEqualTo(tensorRt);
    Map<String, Tensor> inputs = Map.of("x0", s.uniform(-1, 1, 3, 200));
    try (Plan plan = provider.open(folder, progress);
        Plan reference = Reference.open(model)) {
      assertThat(answer(plan, inputs))
          .containsExactly(answer(reference, inputs), Offset.offset(tensorRt ? 1e-2f : 1e-4f));
    }
  }

  private static float[] answer(Plan plan, Map<String, Tensor> inputs) {
    return plan.run(inputs).asMap().firstEntry().getValue().toFloats();
  }

  /** Neither provider has a kernel for Det. */
  private Model withDeterminant() {
    String x = s.batchInput(2, 200);
    String narrow = s.op("Tanh", s.op("MatMul", x, s.weights(200, 2)));
    String determinant = s.op("Det", s.op("MatMul", s.op("Transpose", narrow), narrow));
    OnnxModel onnx = s.model(s.op("Add", narrow, determinant)).onnx();
    Map<String, TensorType> types = new HashMap<>(onnx.graph().types());
    types.put(onnx.graph().outputs().getFirst(), onnx.graph().type(narrow).orElseThrow());
    return Model.of(onnx.withGraph(onnx.graph().withTypes(types)));
  }

  private Model layer() {
    return s.model(
        s.op("Neg", s.op("Tanh", s.op("MatMul", s.batchInput(2, 200), s.weights(200, 200)))));
  }

  private Candidate build(Provider provider, Model model) {
    List<Map<String, Tensor>> samples = List.of(Map.of("x0", s.uniform(-1, 1, 2, 200)));
    return provider.build(
        new BuildInputs(
            model, model, samples, new Profile("none", List.of()), Duration.ZERO, progress));
  }
}
