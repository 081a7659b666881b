package io.lathe.internal.openvino;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lathe.Decision;
import io.lathe.Optimizer;
import io.lathe.Workload;
import io.lathe.bundle.Bundle;
import io.lathe.error.BadInputException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.bundle.BundleWriter;
import io.lathe.internal.demo.DemoModel;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.model.Model;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The real library, in a process that has used ONNX Runtime first. */
@Tag("openvino")
class OpenVinoTest {
  private static final Model CNN = DemoModel.create();
  private static final Tolerance USUAL = new Tolerance(OptionalDouble.empty(), Optional.empty(), 0);

  @TempDir Path folder;

  @BeforeAll
  static void needsOpenVino() {
    assumeTrue(Installation.find(System.getenv()).isPresent(), Installation.REMEDY);
    Reference.open(CNN).close();
  }

  @Test
  void competesInAWorkerWithItsOptions() throws IOException {
    Optimizer optimizer =
        Optimizer.builder()
            .device(Device.CPU)
            .budget(Duration.ZERO)
            .option("openvino", "INFERENCE_NUM_THREADS", "1")
            .build();
    try (Decision decision = optimizer.optimize(CNN, Workload.of(images(1, 0)))) {
      JsonNode row =
          new ObjectMapper()
              .readTree(decision.reportJson())
              .get("candidates")
              .valueStream()
              .filter(each -> each.get("name").asText().equals("openvino"))
              .findFirst()
              .orElseThrow();
      assertThat(row.get("status").asText()).as(row.path("reason").asText()).isEqualTo("valid");
      assertThat(row.at("/configuration/precision").asText()).isEqualTo("f32");
      assertThat(row.at("/configuration/threads").asText()).isEqualTo("1");
      assertThat(row.at("/configuration/process").asText()).isEqualTo("worker");
    }
  }

  @Test
  void aMovedBundleServesAnyBatchFromManyThreads() throws Exception {
    Candidate candidate = build(CNN, images(2, 0));
    candidate.plan().close();
    assertThat(candidate.configuration().get("compiled apart for")).contains("2,3,128,128");
    BundleWriter.write(folder.resolve("made"), "openvino", CNN.signature(), candidate, Map.of());
    Plan plan = Bundle.open(Files.move(folder.resolve("made"), folder.resolve("déplacé")));
    try (plan;
        Plan reference = Reference.open(CNN);
        ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      List<Callable<Optional<String>>> calls =
          IntStream.range(0, 32)
              .<Callable<Optional<String>>>mapToObj(
                  i -> () -> disagreement(plan, reference, images(1 + i % 3, i)))
              .toList();
      for (Future<Optional<String>> call : threads.invokeAll(calls)) {
        assertThat(call.get()).isEmpty();
      }
    }
    plan.close();
    assertThatThrownBy(() -> plan.run(images(1, 0))).isInstanceOf(IllegalStateException.class);
  }

  @Test
  void takesScalarsEmptyTensorsUnreadInputsAndOverriddenDefaults() {
    GraphBuilder graph = new GraphBuilder(17);
    String x = graph.input("x", vector(DataType.FLOAT32));
    graph.input("unread", 1);
    String bias = graph.constant(Tensor.of(Shape.of(), 10));
    OnnxModel onnx = graph.build(graph.op("Mul", graph.op("Add", x, bias), graph.input("scale")));
    Graph plain = onnx.graph();
    Model model =
        model(
            onnx.withGraph(
                plain.withInputs(List.of("x", "unread", "scale", bias), plain.initializers())));
    Tensor unread = Tensor.of(Shape.of(1), 0);
    Tensor two = Tensor.of(Shape.of(), 2);
    Tensor pair = Tensor.of(Shape.of(2), 1, 2);
    Map<String, Tensor> usual = Map.of("x", pair, "unread", unread, "scale", two);
    try (Plan plan = build(model, usual).plan()) {
      assertThat(answer(plan, usual).toFloats()).containsExactly(22, 24);
      assertThat(
              answer(plan, Map.of("x", pair, "unread", unread, "scale", two, bias, two)).toFloats())
          .containsExactly(6, 8);
      assertThat(
              answer(plan, Map.of("x", Tensor.of(Shape.of(0)), "unread", unread, "scale", two))
                  .shape())
          .isEqualTo(Shape.of(0));
    }
  }

  @Test
  void refusesWhatItWouldNarrowAndWorksOnAfterABadCall() {
    Tensor pair = Tensor.ofLongs(Shape.of(2), 1, -2);
    try (Plan plan = build(sum(DataType.INT64), Map.of("a", pair, "b", pair)).plan()) {
      assertThatThrownBy(
              () -> plan.run(Map.of("a", pair, "b", Tensor.ofLongs(Shape.of(2), 1L << 40, 0))))
          .isInstanceOf(BadInputException.class)
          .hasMessageContainingAll("input 'b'", "32 bits");
      assertThatThrownBy(
              () -> plan.run(Map.of("a", pair, "b", Tensor.ofLongs(Shape.of(3), 1, 2, 3))))
          .isInstanceOf(BadInputException.class)
          .hasMessageContaining("the model fails on these inputs")
          .hasMessageNotContaining(".cpp");
      Tensor three = Tensor.ofLongs(Shape.of(3), 1, 2, 3);
      assertThat(answer(plan, Map.of("a", three, "b", three)).toLongs()).containsExactly(2, 4, 6);
    }
    assertThatThrownBy(() -> build(sum(DataType.FLOAT64), Map.of()))
        .isInstanceOf(UnsupportedModelException.class)
        .hasMessageContaining("float64");
  }

  @Test
  void namesAnOperatorThatItLacks() {
    GraphBuilder graph = new GraphBuilder(17);
    String y = graph.op("Det", graph.input("x", 2, 2));
    OnnxModel onnx = graph.build(y);
    Map<String, TensorType> types = new HashMap<>(onnx.graph().types());
    types.put(y, TensorType.of(DataType.FLOAT32, Shape.of()));
    Model model = model(onnx.withGraph(onnx.graph().withTypes(types)));
    assertThatThrownBy(() -> build(model, Map.of()))
        .isInstanceOf(UnsupportedModelException.class)
        .hasMessageContainingAll("OpenVINO refuses the model", "Det");
  }

  @ParameterizedTest
  @ValueSource(strings = {"Gather", "GatherElements", "GatherND", "ScatterElements", "ScatterND"})
  void refusesABadIndexAsOnnxRuntimeDoes(String op) {
    GraphBuilder graph = new GraphBuilder(17);
    TensorType rows = TensorType.of(DataType.FLOAT32, List.of(new Dim.Unknown(), new Dim.Fixed(2)));
    String table = graph.input("table", rows);
    String given = graph.input("ids", TensorType.of(DataType.INT64, Shape.of(1, 2)));
    String ids = op.equals("Gather") ? given : graph.op("Neg", given);
    Tensor updates =
        Tensor.of(
            op.endsWith("ND") ? Shape.of(1) : Shape.of(1, 2), new float[op.endsWith("ND") ? 1 : 2]);
    Model model =
        model(
            graph.build(
                op.startsWith("Gather")
                    ? graph.op(op, table, ids)
                    : graph.op(op, table, ids, graph.constant(updates))));
    Tensor values = Tensor.of(Shape.of(3, 2), 1, 2, 3, 4, 5, 6);
    var good = Map.of("table", values, "ids", Tensor.ofLongs(Shape.of(1, 2), -2, -1));
    var bad = Map.of("table", values, "ids", Tensor.ofLongs(Shape.of(1, 2), -900_000_000, 0));

    try (Plan plan = build(model, good).plan();
        Plan reference = Reference.open(model)) {
      String message = catchThrowable(() -> reference.run(bad)).getMessage();
      assertThatThrownBy(() -> plan.run(bad))
          .isInstanceOf(BadInputException.class)
          .hasMessage(message)
          .hasMessageContaining("900000000 is outside the table");
      assertThat(disagreement(plan, reference, good)).isEmpty();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"Div", "Mod"})
  void refusesADivisionWithoutAResult(String op) {
    GraphBuilder graph = new GraphBuilder(17);
    String a = graph.input("a", vector(DataType.INT32));
    Model model = model(graph.build(graph.op(op, a, graph.input("b", vector(DataType.INT32)))));
    Map<String, Tensor> good = Map.of("a", ints(7, 9), "b", ints(-1, 4));
    try (Plan plan = build(model, good).plan();
        Plan reference = Reference.open(model)) {
      // The first has the shapes that are compiled apart.
      for (Tensor smallest : List.of(ints(Integer.MIN_VALUE, 1), ints(Integer.MIN_VALUE))) {
        assertThatThrownBy(() -> plan.run(Map.of("a", smallest, "b", ints(-1, 4))))
            .isInstanceOf(BadInputException.class)
            .hasMessageStartingWith("node '" + op + "_0' divides the smallest integer by -1");
        assertThatThrownBy(() -> plan.run(Map.of("a", smallest, "b", ints(1, 0))))
            .hasMessage("node '" + op + "_0' divides an integer by zero");
      }
      assertThat(disagreement(plan, reference, good)).isEmpty();
    }
  }

  private static Tensor ints(int... values) {
    return Tensor.wrap(
        DataType.INT32, Shape.of(values.length), Arena.ofAuto().allocateFrom(JAVA_INT, values));
  }

  @Test
  void opensWithTheThreadsThatAreGivenAndFreesClosedOutputs() throws IOException {
    Tensor many = Tensor.zeros(DataType.FLOAT32, Shape.of(1 << 16));
    Map<String, Tensor> inputs = Map.of("a", many, "b", many);
    Candidate built = build(sum(DataType.FLOAT32), inputs);
    built.save(folder);
    built.plan().close();
    OpenOptions options = OpenOptions.defaults().withThreads(1);
    try (OpenVinoPlan plan = (OpenVinoPlan) new OpenVinoProvider().open(folder, options)) {
      assertThat(plan.property(ParsedModel.THREADS)).isEqualTo("1");
      MemorySegment memory;
      try (Tensors outputs = plan.run(inputs)) {
        memory = outputs.asMap().firstEntry().getValue().data();
      }
      assertThat(memory.scope().isAlive()).isFalse();
    }
  }

  @Test
  void givesAScalar() {
    GraphBuilder graph = new GraphBuilder(17);
    String second = graph.constant(Tensor.ofLongs(Shape.of(), 1));
    Model model =
        model(graph.build(graph.op("Gather", graph.input("a", vector(DataType.FLOAT32)), second)));
    Map<String, Tensor> inputs = Map.of("a", Tensor.of(Shape.of(2), 3, 4));

    try (Plan plan = build(model, inputs).plan();
        Plan reference = Reference.open(model)) {
      assertThat(disagreement(plan, reference, inputs)).isEmpty();
    }
  }

  private static Optional<String> disagreement(
      Plan plan, Plan reference, Map<String, Tensor> inputs) {
    return Parity.compare(
            reference.run(inputs).asMap(), plan.run(inputs).asMap(), Precision.FP32, USUAL)
        .failure();
  }

  private static Tensor answer(Plan plan, Map<String, Tensor> inputs) {
    return plan.run(inputs).asMap().firstEntry().getValue();
  }

  private static Candidate build(Model model, Map<String, Tensor> sample) {
    Profile none = new Profile("none", List.of());
    return new OpenVinoProvider()
        .build(new BuildInputs(model, model, List.of(sample), none, Duration.ZERO, Progress.NONE));
  }

  private static Model sum(DataType type) {
    GraphBuilder graph = new GraphBuilder(17);
    return model(
        graph.build(
            graph.op("Add", graph.input("a", vector(type)), graph.input("b", vector(type)))));
  }

  private static TensorType vector(DataType type) {
    return TensorType.of(type, List.of(new Dim.Unknown()));
  }

  private static Model model(OnnxModel onnx) {
    return Model.of(ShapeInference.infer(onnx));
  }

  private static Map<String, Tensor> images(int batch, int seed) {
    Random random = new Random(seed);
    float[] pixels = new float[batch * 3 * 128 * 128];
    for (int i = 0; i < pixels.length; i++) {
      pixels[i] = random.nextFloat();
    }
    return Map.of("image", Tensor.of(Shape.of(batch, 3, 128, 128), pixels));
  }
}
