package io.lathe.internal.ort;

import static io.lathe.internal.ort.Sketch.withList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.util.Cores;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ProvidersTest {
  private final Sketch s = new Sketch();
  @TempDir Path folder;

  private record Request(Model original, List<Map<String, Tensor>> samples, Duration budget)
      implements BuildRequest {
    @Override
    public Model rewritten() {
      return Model.of(Sketch.REWRITER.rewrite(original.onnx()).model());
    }

    @Override
    public Profile profile() {
      return new Profile("none", List.of());
    }

    @Override
    public Progress progress() {
      return Progress.NONE;
    }
  }

  @Test
  void tuningLeavesNoCopiesOfOutputsInThePlansMemory() {
    GraphBuilder graph = new GraphBuilder(17);
    Tensor x = Tensor.zeros(DataType.FLOAT32, Shape.of(1 << 20));
    Model model =
        Model.of(ShapeInference.infer(graph.build(graph.op("Neg", graph.input("x", x.type())))));
    BufferPoolMXBean offHeap =
        ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
            .filter(pool -> pool.getName().equals("direct"))
            .findFirst()
            .orElseThrow();
    long before = offHeap.getMemoryUsed();

    TunedProvider.tune(
        model,
        List.of(),
        Map.of("x", x),
        SessionSettings.REWRITTEN,
        Duration.ofMillis(300),
        Progress.NONE);

    assertThat(offHeap.getMemoryUsed() - before).isLessThan(x.data().byteSize());
  }

  private static Provider provider(String name) {
    return ServiceLoader.load(Provider.class).stream()
        .map(ServiceLoader.Provider::get)
        .filter(provider -> provider.name().equals(name))
        .findFirst()
        .orElseThrow();
  }

  private Model network() {
    String x = s.batchInput(2, 200);
    String y = s.op("Add", s.op("MatMul", x, s.weights(200, 200)), s.weights(200));
    return s.model(s.op("Mul", s.op("Reshape", y, s.op("Shape", x)), s.overridable(200)));
  }

  private Map<String, Tensor> batch(long size) {
    return Map.of("x0", s.uniform(-1, 1, size, 200));
  }

  private Candidate saved(String provider, Request request) throws IOException {
    Candidate candidate = provider(provider).build(request);
    candidate.plan().close();
    candidate.save(folder);
    return candidate;
  }

  @ParameterizedTest
  @ValueSource(strings = {"ort-default", "ort-unoptimized", "ort-tuned"})
  void aSavedPlanServesEveryCallThatTheModelAllows(String name) throws IOException {
    Model model = network();
    var samples = List.of(batch(1), batch(8), s.samples());
    Candidate candidate = saved(name, new Request(model, samples, Duration.ofMillis(300)));
    assertThat(candidate.configuration()).containsEntry("onnxruntime", Ort.version());
    assertThat(candidate.placements().getFirst().nodes()).contains("MatMul_0");
    assertThat(provider(name).isBaseline()).isEqualTo(name.equals("ort-default"));
    try (Plan plan = provider(name).open(folder, Progress.NONE)) {
      assertThat(plan.signature()).isEqualTo(model.signature());
      for (var inputs : List.of(batch(1), batch(8), batch(2), batch(3), batch(0), s.samples())) {
        Sketch.assertAgree(plan.run(inputs).asMap(), Sketch.run(model.onnx(), inputs));
      }
    }
    try (Stream<Path> files = Files.list(folder)) {
      assertThat(files.mapToLong(file -> file.toFile().length()).sum())
          .isBetween(160_000L, 170_000L);
    }
  }

  @Test
  void theFusedPlanServesEveryBatchAndStoresItsWeightsOnce() throws IOException {
    String x = s.op("MatMul", s.batchInput(2, 5, 200), s.constant(s.uniform(-0.1, 0.1, 200, 200)));
    String scores = s.op("MatMul", x, s.op("Transpose", withList("perm", 0, 2, 1), x));
    Model model = s.model(s.op("MatMul", s.op("Softmax", scores), x));
    assertThat(provider("ort-fused").appliesTo(model)).isTrue();
    saved("ort-fused", new Request(model, List.of(s.samples()), Duration.ZERO));
    assertThat(Model.read(folder.resolve("fixed-0.onnx")).onnx().graph().nodes())
        .extracting(Node::op)
        .contains("MultiHeadAttention");
    assertThat(folder.resolve("fixed-0.onnx").toFile().length()).isLessThan(10_000);
    try (Plan plan = provider("ort-fused").open(folder, Progress.NONE)) {
      assertThat(plan.signature()).isEqualTo(model.signature());
      for (long size : new long[] {2, 3}) {
        Map<String, Tensor> inputs = Map.of("x0", s.uniform(-1, 1, size, 5, 200));
        Sketch.assertAgree(plan.run(inputs).asMap(), Sketch.run(model.onnx(), inputs));
      }
    }
  }

  @Test
  void theFusedPlanDoesNotRaceWhereThereIsNothingToFuse() {
    String classes = s.op("Softmax", s.op("MatMul", s.input(2, 8), s.weights(8, 4)));
    assertThat(provider("ort-fused").appliesTo(s.model(classes))).isFalse();
    Request request =
        new Request(
            s.model(s.op("MatMul", classes, s.weights(4, 4))), List.of(s.samples()), Duration.ZERO);
    assertThatThrownBy(() -> provider("ort-fused").build(request))
        .isInstanceOf(UnavailableException.class);
  }

  @Test
  void theTunedPlanGetsZerosBeforeMaxPoolRight() {
    String x = s.input(s.uniform(-2, -1, 1, 2, 6, 6));
    String padded = s.op("Pad", x, s.longs(0, 0, 1, 1, 0, 0, 1, 1));
    Model model = s.model(s.op("MaxPool", withList("kernel_shape", 3, 3), padded));
    var request = new Request(model, List.of(s.samples()), Duration.ZERO);
    try (Plan plan = provider("ort-tuned").build(request).plan()) {
      Sketch.assertAgree(plan.run(s.samples()).asMap(), Sketch.run(model.onnx(), s.samples()));
    }
  }

  @ParameterizedTest
  @CsvSource({"'\"format\" : 1', '\"format\" : 2', has format 2", "level, other, is damaged"})
  void aFolderOfAnotherFormatIsRefused(String from, String to, String message) throws IOException {
    saved("ort-tuned", new Request(network(), List.of(batch(1)), Duration.ZERO));
    edit(from, to);
    assertThatThrownBy(() -> provider("ort-tuned").open(folder, Progress.NONE))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining(message);
  }

  @Test
  void threadsFollowThisMachineUnlessTheyAreGiven() throws IOException {
    saved("ort-default", new Request(network(), List.of(batch(1)), Duration.ZERO));
    OpenOptions defaults = OpenOptions.defaults();
    edit("\"threads\" : 0", "\"threads\" : 1");
    assertThat(threads(defaults)).as("on the machine of its tuning").isEqualTo(1);
    assertThat(threads(defaults.withThreads(5))).isEqualTo(5);
    edit("\"cores\" : " + Cores.usable(), "\"cores\" : 1");
    assertThat(threads(defaults)).as("from a smaller machine").isEqualTo(Cores.usable());
    edit("\"cores\" : 1", "\"cores\" : 1000");
    edit("\"threads\" : 1", "\"threads\" : 1000");
    assertThat(threads(defaults)).as("from a larger machine").isEqualTo(Cores.usable());
    edit("\"cores\" : 1000,", "");
    assertThat(threads(defaults)).as("as released plans are").isZero();
  }

  private int threads(OpenOptions options) {
    return OrtRecipe.read(folder, options).settings().threads();
  }

  private void edit(String from, String to) throws IOException {
    Path index = folder.resolve("plan.json");
    Files.writeString(index, Files.readString(index).replace(from, to));
  }

  @Test
  void theProfileNamesTheModelsOwnNodes() {
    String conv = s.op("Conv", s.input(1, 8, 64, 64), s.weights(8, 8, 3, 3));
    String odd = "say \"hi\"\n\\ <b>";
    s.add(new Node(odd, "", "Relu", List.of(s.batchNorm(conv, 8)), List.of("r"), Map.of()));
    // ONNX Runtime has no kernel for HardSwish, and runs the function that defines it.
    Model model = s.model(s.op("HardSwish", "r"));
    Profile profile =
        provider("ort-default").profile(model, s.samples(), Progress.NONE).orElseThrow();
    assertThat(profile.entries())
        .allSatisfy(entry -> assertThat(entry.millis()).as(entry.node()).isPositive())
        .extracting(Profile.Entry::node)
        .containsExactly("Conv_0", "BatchNormalization_1", odd, "HardSwish_3");
  }
}
