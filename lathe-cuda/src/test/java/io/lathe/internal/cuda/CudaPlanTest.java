package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.driver.CudaGraph;
import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.driver.DeviceMemory;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.cuda.exec.ResidentCall;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.model.Model;
import io.lathe.plan.Candidate;
import io.lathe.plan.Plan;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.DataType;
import io.lathe.tensor.DeviceTensor;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class CudaPlanTest extends OnGpu {
  private final Net net = new Net(5);
  private final ModelCase network = network();

  private ModelCase network() {
    List<Dim> dims =
        List.of(new Dim.Symbol("batch"), new Dim.Fixed(3), new Dim.Fixed(64), new Dim.Fixed(64));
    String x = net.input(net.noise(1, 0, 2, 3, 64, 64), TensorType.of(DataType.FLOAT32, dims));
    String first = net.op("Relu", net.conv(x, 32, 3, "strides=2,2"));
    String second = net.op("Relu", net.op("Add", net.conv(first, 32, 3), first));
    return net.build("network", net.linear(net.op("Flatten", net.op("GlobalMaxPool", second)), 24));
  }

  private ModelCase batch(long size) {
    return network.with(Map.of("in0", net.noise(1, 0, size, 3, 64, 64)));
  }

  private static void assertRuns(Plan plan, ModelCase test) {
    ModelCase.assertAgrees(
        test.inputs().toString(), plan.run(test.inputs()).asMap(), test.expected(), Style.FUSED);
  }

  @ParameterizedTest
  @EnumSource(names = {"PLAIN", "HALF", "FUSED"})
  void followsTheCallersDeviceTensorsAndStreams(Style style) {
    ModelCase one = batch(2);
    ModelCase other = batch(2);
    Gpu gpu = Gpu.get();
    try (CudaPlan plan = plan(network, style, Map.of());
        CudaStream a = new CudaStream(gpu);
        CudaStream b = new CudaStream(gpu);
        ResidentCall first = new ResidentCall(gpu, plan, one.inputs());
        ResidentCall second = new ResidentCall(gpu, plan, other.inputs())) {
      for (int round = 0; round < 20; round++) {
        first.enqueue(a.handle());
        second.enqueue(b.handle());
      }
      assertRuns(plan, batch(2));
      a.synchronize();
      b.synchronize();

      ModelCase.assertAgrees("first", first.outputs(), one.expected(), style);
      ModelCase.assertAgrees("second", second.outputs(), other.expected(), style);
    }
  }

  /** cuDNN 9.14 proposes for it, on an H100, only engines that want hundreds of megabytes. */
  @Test
  void aLayerWhoseEveryEngineIsDeclinedStillGetsAPlan() {
    Net net = new Net(7);
    ModelCase test = net.build("deep", net.conv(net.input(128, 512, 7, 7), 512, 3));

    try (Plan plan = new CudaProvider.Plain().build(Request.untuned(test, Progress.NONE)).plan()) {
      ModelCase.assertAgrees("deep", plan.run(test.inputs()).asMap(), test.expected(), Style.PLAIN);
    }
  }

  @Test
  void aCaptureThatIsSpoiltIsMadeAgain() {
    Gpu gpu = Gpu.get();
    List<Thread> attempts = new ArrayList<>();
    try (CudaStream stream = new CudaStream(gpu);
        DeviceMemory memory = DeviceMemory.allocate(gpu, 16);
        CudaGraph graph =
            stream.capture(
                () -> {
                  attempts.add(Thread.currentThread());
                  stream.zero(memory.address(), 16);
                  if (attempts.size() == 1) {
                    stream.synchronize();
                  }
                })) {
      graph.launch(stream.handle());
      stream.synchronize();
    }

    assertThat(attempts).hasSize(2).doesNotHaveDuplicates().doesNotContain(Thread.currentThread());
  }

  @Test
  void refusesDeviceTensorsThatDoNotFit() {
    String output = network.model().graph().outputs().getFirst();
    try (CudaPlan plan = plan(network, Style.FUSED, Map.of())) {
      Map<String, DeviceTensor> in =
          Map.of("in0", new DeviceTensor(DataType.FLOAT32, Shape.of(2, 3, 64, 64), 256));
      Map<String, DeviceTensor> small =
          Map.of(output, new DeviceTensor(DataType.FLOAT32, Shape.of(1, 24), 256));
      Map<String, DeviceTensor> odd =
          Map.of(output, new DeviceTensor(DataType.FLOAT32, Shape.of(2, 24), 260));

      assertThatThrownBy(() -> plan.enqueue(in, Map.of(), 0))
          .isInstanceOf(BadInputException.class)
          .hasMessageContaining("is missing");
      assertThatThrownBy(() -> plan.enqueue(in, small, 0))
          .hasMessageContaining("needs float32[2,24]");
      assertThatThrownBy(() -> plan.enqueue(in, odd, 0)).hasMessageContaining("multiple of 16");
    }
  }

  @Test
  void servesOtherBatchesAndComesBackToEarlierOnes() {
    try (CudaPlan plan = plan(network, Style.FUSED, Map.of())) {
      // 100 images are uploaded in several pieces, and make the arena move.
      for (long size : new long[] {2, 100, 0, 2, 100}) {
        assertRuns(plan, batch(size));
      }
      try (Arena confined = Arena.ofConfined()) {
        Tensor source = batch(100).inputs().get("in0");
        Tensor own =
            Tensor.wrap(
                DataType.FLOAT32,
                source.shape(),
                confined.allocate(source.data().byteSize(), 4).copyFrom(source.data()));
        assertRuns(plan, network.with(Map.of("in0", own)));
      }
    }
  }

  @Test
  void givesEachThreadItsOwnAnswer() throws Exception {
    List<ModelCase> calls = IntStream.range(0, 16).mapToObj(_ -> batch(2)).toList();
    try (CudaPlan plan = plan(network, Style.FUSED, Map.of());
        ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      List<Future<Map<String, Tensor>>> answers = new ArrayList<>();
      calls.forEach(call -> answers.add(threads.submit(() -> plan.run(call.inputs()).asMap())));
      for (int i = 0; i < calls.size(); i++) {
        ModelCase.assertAgrees(
            "call " + i, answers.get(i).get(), calls.get(i).expected(), Style.FUSED);
      }
    }
  }

  @Test
  void closingTwiceIsHarmlessAndEndsItsUse() {
    CudaPlan plan = plan(network, Style.FUSED, Map.of());
    assertRuns(plan, network);
    plan.close();
    plan.close();

    assertThatThrownBy(() -> plan.run(network.inputs())).isInstanceOf(IllegalStateException.class);
  }

  @Test
  void runningOutOfMemoryIsAClearError() {
    assertThatThrownBy(() -> DeviceMemory.allocate(Gpu.get(), 1L << 44))
        .isInstanceOf(CudaException.class)
        .hasMessageContainingAll("out of memory", "smaller batch");
  }

  @Test
  void aTunedPlanOpensAgainExactlyAsItWasVerified(@TempDir Path folder) throws Exception {
    Provider provider = new CudaProvider.Tuned();
    Model model = Model.of(network.model());
    Profile profile = provider.profile(model, network.inputs(), Progress.NONE).orElseThrow();
    assertThat(profile.entries())
        .extracting(Profile.Entry::op)
        .contains("Conv", "Relu", "Add", "Gemm");
    assertThat(profile.entries()).allMatch(entry -> entry.millis() > 0);
    Candidate candidate =
        provider.build(
            new BuildInputs(
                model,
                model,
                List.of(network.inputs()),
                profile,
                Duration.ofSeconds(2),
                Progress.NONE));
    float[] verified;
    try (Plan plan = candidate.plan()) {
      assertRuns(plan, network);
      verified = plan.run(network.inputs()).asMap().firstEntry().getValue().toFloats();
    }
    candidate.save(folder);
    assertThat(Files.readString(folder.resolve("tuning.json")))
        .contains("implicit_gemm", "cudnn")
        .doesNotContain("differs");

    Notices listener = new Notices();
    List<String> notices = listener.heard;
    try (Plan plan = provider.open(folder, listener)) {
      assertThat(plan.run(network.inputs()).asMap().firstEntry().getValue().toFloats())
          .isEqualTo(verified);
    }
    assertThat(notices).isEmpty();

    Path index = folder.resolve("plan.json");
    Files.writeString(
        index,
        Files.readString(index).replace("(sm_", "(another sm_").replace("first_conv", "lost"));
    try (Plan plan = provider.open(folder, listener)) {
      assertRuns(plan, network);
    }
    assertThat(notices)
        .satisfiesExactly(
            notice -> assertThat(notice).contains("another sm_"),
            notice -> assertThat(notice).contains("untuned ones replace them"));
  }
}
