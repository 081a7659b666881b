package io.lathe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.routing.CallRange;
import io.lathe.internal.testing.QuickDecisions;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.internal.workload.RangedCalls;
import io.lathe.model.Model;
import io.lathe.model.Signature;
import io.lathe.plan.Device;
import io.lathe.plan.DevicePlan;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import io.lathe.tensor.DeviceTensor;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import io.lathe.traffic.Recorder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SequencedMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@QuickDecisions
class RecorderTest {
  private static final String X = "x: \"0\" #\\\né😀";

  @TempDir Path folder;

  /** Scales a vector by a factor that has a default. */
  private static Model model() {
    GraphBuilder builder = new GraphBuilder(17);
    String x = builder.input(X, TensorType.of(DataType.FLOAT32, List.of(new Dim.Symbol("n"))));
    OnnxModel model = builder.build(builder.op("Mul", x, builder.input("factor", 1)));
    Graph graph = model.graph();
    Map<String, Tensor> defaults = Map.of("factor", Tensor.of(Shape.of(1), 2));
    return Model.of(
        ShapeInference.infer(model.withGraph(graph.withInputs(graph.inputs(), defaults))));
  }

  /** Answers nothing, and notes the streams that it is given. */
  private record Idle(Signature signature, List<Long> streams) implements DevicePlan {
    Idle() {
      this(model().signature(), new ArrayList<>());
    }

    @Override
    public Tensors run(Map<String, Tensor> inputs) {
      return Tensors.of(Map.of());
    }

    @Override
    public SequencedMap<String, TensorType> outputTypes(Map<String, TensorType> inputs) {
      return new LinkedHashMap<>();
    }

    @Override
    public void enqueue(Map<String, DeviceTensor> in, Map<String, DeviceTensor> out, long stream) {
      streams.add(stream);
    }

    @Override
    public long deviceBytes() {
      return 0;
    }

    @Override
    public void close() {}
  }

  private static Map<String, Tensor> call(long length) {
    return Map.of(X, Tensor.zeros(DataType.FLOAT32, Shape.of(length)));
  }

  private List<CaseSpec> written(Recorder recorder, int maxCases) {
    recorder.write(folder.resolve("w.yaml"), maxCases);
    return Workload.read(folder.resolve("w.yaml")).mix().cases();
  }

  private static long length(CaseSpec each) {
    return each.shapes().get(X).dim(0);
  }

  @ParameterizedTest
  @ValueSource(strings = {"w.yaml", "w.json"})
  void theFileHoldsShapesAndOptionalInputsButNoValues(String name) throws IOException {
    Recorder recorder = Recorder.of(Reference.open(model()));
    Tensor secret = Tensor.of(Shape.of(1), 4711);
    try (Plan plan = recorder.plan()) {
      assertThat(plan.run(Map.of(X, secret)).get("Mul_0_out").toFloats()).containsExactly(9422);
      IntStream.range(0, 3).forEach(_ -> plan.run(call(8)));
      IntStream.range(0, 2).forEach(_ -> plan.run(Map.of(X, secret, "factor", secret)));
      assertThatThrownBy(() -> plan.run(Map.of("typo", secret))).hasMessageContaining("typo");
    }
    Path file = folder.resolve(name);
    recorder.write(file);

    assertThat(folder.toFile().list()).containsExactly(name);
    assertThat(Files.readString(file)).doesNotContain("4711");
    List<Case> cases = Workload.read(file).mix().resolve(model(), _ -> {});
    assertThat(cases).extracting(Case::weight).containsExactly(3.0, 2.0, 1.0);
    assertThat(cases).extracting(each -> each.sample().size()).containsExactly(1, 2, 1);
    assertThat(cases)
        .extracting(each -> each.sample().get(X).shape().size())
        .containsExactly(8L, 1L, 1L);
  }

  @Test
  void valuesAreKeptWhenAskedWithinTheirLimitAndTheFileOptimizes() {
    Recorder recorder = Recorder.withValues(new Idle(), 100);
    Tensor reused = Tensor.of(Shape.of(2), 3, -4);
    recorder.plan().run(Map.of(X, reused));
    reused.data().fill((byte) 0);
    recorder.plan().run(Map.of(X, reused));
    recorder.plan().run(call(24));
    Path file = folder.resolve("my traffic.yaml");
    recorder.write(file);

    List<Case> cases = Workload.read(file).mix().resolve(model(), _ -> {});
    assertThat(cases).extracting(Case::generated).containsExactly(false, true);
    assertThat(cases.getFirst().sample().get(X).toFloats()).containsExactly(3, -4);
    Optimizer optimizer =
        Optimizer.builder().device(Device.CPU).budget(Duration.ZERO).workers(false).build();
    try (Decision decision = optimizer.optimize(model(), Workload.read(file))) {
      assertThat(decision.reportJson()).contains("float32[24]", "float32[2]");
    }
  }

  @Test
  void noCallIsLostBetweenThreadsThoughFilesAreWrittenMeanwhile() {
    Recorder recorder = Recorder.withValues(new Idle(), 1 << 20);
    recorder.plan().run(call(1));
    try (ExecutorService pool = Executors.newFixedThreadPool(8)) {
      for (int thread = 0; thread < 8; thread++) {
        Map<String, Tensor> inputs = call(2 + thread % 2);
        pool.execute(() -> IntStream.range(0, 5000).forEach(_ -> recorder.plan().run(inputs)));
      }
      written(recorder, 8);
    }
    assertThat(written(recorder, 8))
        .extracting(CaseSpec::weight)
        .containsExactly(20_000.0, 20_000.0, 1.0);
  }

  @Test
  void aHotShapeGetsItsOwnCaseAndTheRestARangeWithItsStep() {
    Recorder recorder = Recorder.of(new Idle());
    IntStream.rangeClosed(1, 400).forEach(length -> recorder.plan().run(call(8L * length)));
    IntStream.range(0, 99).forEach(_ -> recorder.plan().run(call(64)));
    List<CaseSpec> cases = written(recorder, 4);
    assertThat(cases).extracting(CaseSpec::weight).containsExactly(399.0, 100.0);
    assertThat(cases.getFirst().sizes().ranges().get(X)).hasToString("[8..3200:8]");
    assertThat(length(cases.getLast())).isEqualTo(64);
  }

  @ParameterizedTest
  @CsvSource({"w.yaml, 0", "w.json, 0", "w.yaml, 1000000"})
  void drawsFromTheFileCostWhatTheRecordedBatchesDid(String name, long valueBytes) {
    GraphBuilder builder = new GraphBuilder(17);
    TensorType rows =
        TensorType.of(DataType.INT64, List.of(new Dim.Symbol("batch"), new Dim.Symbol("length")));
    String product = builder.op("Mul", builder.input("ids", rows), builder.input("mask", rows));
    Model model = Model.of(ShapeInference.infer(builder.build(product)));
    Plan live = new Idle(model.signature(), List.of());
    Recorder recorder = valueBytes == 0 ? Recorder.of(live) : Recorder.withValues(live, valueBytes);
    // Short queries come alone, and documents with a long tail of lengths in batches.
    Random random = new Random(1);
    List<Map<String, Tensor>> real = new ArrayList<>();
    for (int i = 0; i < 500; i++) {
      int batch = i % 3 > 0 ? 1 : random.nextInt(8, 33);
      int length = 8 + (int) (random.nextExponential() * (batch == 1 ? 10 : 60));
      long[] kept =
          IntStream.range(0, batch * length)
              .mapToLong(at -> at < length || at % length < length / 3 ? 1 : 0)
              .toArray();
      Tensor mask = Tensor.ofLongs(Shape.of(batch, length), kept);
      real.add(Map.of("ids", mask, "mask", mask));
    }
    real.forEach(recorder.plan()::run);
    recorder.write(folder.resolve(name));

    List<Case> cases = Workload.read(folder.resolve(name)).mix().resolve(model, _ -> {});
    assertThat(cases).singleElement().extracting(Case::generated).isEqualTo(valueBytes == 0);
    RangedCalls calls = cases.getFirst().ranged().orElseThrow();
    assertThat(real).allMatch(call -> new CallRange(calls.ranges()).contains(call, Tensor::shape));
    List<Map<String, Tensor>> drawn = IntStream.range(0, 512).mapToObj(calls::draw).toList();
    for (ToLongFunction<Tensor> cost :
        List.<ToLongFunction<Tensor>>of(
            mask -> mask.shape().size(), mask -> LongStream.of(mask.toLongs()).sum())) {
      assertThat(mean(drawn, cost)).isCloseTo(mean(real, cost), withinPercentage(5));
    }
  }

  private static double mean(List<Map<String, Tensor>> calls, ToLongFunction<Tensor> cost) {
    return calls.stream().map(call -> call.get("mask")).mapToLong(cost).average().orElseThrow();
  }

  @Test
  void endlessShapesAreAllCoveredAndALateFavouriteGetsItsCase() {
    Idle live = new Idle();
    Recorder recorder = Recorder.of(live);
    DevicePlan plan = (DevicePlan) recorder.plan();
    for (int i = 1; i <= 20_000; i++) {
      long length = i > 10_000 && i % 2 == 0 ? 0 : i;
      plan.enqueue(Map.of(X, new DeviceTensor(DataType.FLOAT32, Shape.of(length), 0)), Map.of(), 7);
    }
    assertThat(live.streams()).hasSize(20_000).containsOnly(7L);
    assertThat(recorder.calls()).isEqualTo(20_000);
    List<CaseSpec> cases = written(recorder, 20_000);
    assertThat(cases).extracting(CaseSpec::weight).containsExactly(15_000.0, 5000.0);
    assertThat(cases.getFirst().sizes().ranges().get(X)).hasToString("[1..19999]");
    assertThat(length(cases.getLast())).isZero();
  }

  @Test
  void withoutCallsNothingIsWritten() {
    assertThatThrownBy(() -> Recorder.of(new Idle()).write(folder.resolve("w.yaml")))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("no call");
    assertThat(folder).isEmptyDirectory();
  }
}
