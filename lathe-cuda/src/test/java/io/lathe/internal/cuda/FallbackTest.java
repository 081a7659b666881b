package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.exec.SlicingPlan;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.FakeGpu;
import io.lathe.internal.kernel.Hybrids;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Support;
import io.lathe.internal.kernel.partition.Leg;
import io.lathe.internal.kernel.partition.PartitionedPlan;
import io.lathe.internal.kernel.workshop.Workshop;
import io.lathe.model.Model;
import io.lathe.model.Signature;
import io.lathe.plan.Device;
import io.lathe.plan.Plan;
import io.lathe.plan.Profile;
import io.lathe.tensor.DeviceTensor;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the providers make of a model that falls back, as far as that needs no GPU. */
class FallbackTest {
  private final Hybrids h = new Hybrids(2);

  private static List<Leg.Timed> measure(ModelCase test) {
    try (PartitionedPlan plan = new PartitionedPlan(Model.of(test.model()), new FakeGpu())) {
      return plan.measure(test.inputs());
    }
  }

  @Test
  void placementsNameTheNodesTheReasonAndTheCost() {
    List<Leg.Timed> call = measure(h.build("", h.dense(h.net.op("Sin", h.dense(h.x)))));

    assertThat(Placements.of(call))
        .singleElement()
        .satisfies(
            placement -> {
              assertThat(placement.device()).isEqualTo(Device.CPU);
              assertThat(placement.nodes()).containsExactly("Sin_1");
              assertThat(placement.implementation())
                  .matches(
                      "part 2 of 3 \\([0-9.]+ ms\\) runs on the CPU, in ONNX Runtime: no kernel for Sin");
            });
    assertThat(Placements.cost(call))
        .startsWith("1 of the model's 3 parts runs on the CPU, in ONNX Runtime (Sin 'Sin_1')");
  }

  @Test
  void aModelWithNothingForTheGpuSaysSo() {
    List<Leg.Timed> call = measure(h.build("", h.net.op("Relu", h.net.op("Sin", h.x))));

    assertThat(Placements.of(call))
        .hasSize(2)
        .allMatch(p -> p.device() == Device.CPU && p.implementation().startsWith("all of the"));
    assertThat(Placements.cost(call)).startsWith("all of the model runs on the CPU");
  }

  @Test
  void theSurveyLowersPartsThatOnlyDataGivesAShape() {
    ModelCase test = h.build("", h.dense(h.filter(h.dense(h.x))));
    Frontend frontend = new Frontend(Style.FUSED, false);
    String output = test.model().graph().outputs().getFirst();

    FallbackProbe survey =
        FallbackProbe.of(frontend, Model.of(test.model()), List.of(test.inputs()));

    assertThat(survey.schedules()).hasSize(2);
    assertThat(survey.schedules().getLast().outputs().get(output).shape())
        .isEqualTo(test.expected().get(output).shape());
    Profile profile =
        survey.profile(_ -> new Profile("Faked.", List.of(new Profile.Entry("n", "MatMul", 1))));
    assertThat(profile.entries())
        .extracting(Profile.Entry::op)
        .containsExactly("MatMul", "MatMul", "CPU part");
  }

  @Test
  void theWorkshopNamesEachNodeThatFallsBack() {
    ModelCase test = h.build("", h.dense(h.throughText(h.dense(h.x))));

    Workshop.Lowered lowered =
        new CudaWorkshop().lower(Model.of(test.model()), List.of(test.inputs()), List.of());

    assertThat(lowered.tasks()).isNotEmpty();
    assertThat(lowered.fallback())
        .extracting(Workshop.FallbackNode::op)
        .containsExactly("Cast", "Cast");
  }

  @Test
  void cheapBranchesStayOnTheGpuAndGiveTheSameAnswerEitherWay() {
    ModelCase test = h.branchingBy("Neg", "", h.choice(h.dense(h.x), h.x));
    Frontend frontend = new Frontend(Style.FUSED, false);
    OnnxModel fixed = frontend.specialize(test.model(), Schedule.shapes(test.inputs()));

    assertThat(new Support(fixed).refusals()).isEmpty();
    for (double mean : List.of(-3.0, 3.0)) {
      Map<String, Tensor> inputs = Map.of(h.x, h.net.noise(1, mean, 6, Hybrids.WIDTH));
      ModelCase.assertAgrees(
          "mean " + mean,
          new ModelCase("", fixed, inputs).expected(),
          new ModelCase("", test.model(), inputs).expected(),
          Style.FUSED);
    }
  }

  @ParameterizedTest
  @CsvSource({"Log,false", "Neg,true"})
  void branchesThatMayFailOrDifferInShapeStayAnIf(String op, boolean reduced) {
    String other = reduced ? h.net.op("ReduceMax", h.x) : h.x;
    ModelCase test = h.branchingBy(op, "", h.choice(h.dense(h.x), other));

    OnnxModel fixed =
        new Frontend(Style.FUSED, false).specialize(test.model(), Schedule.shapes(test.inputs()));

    assertThat(fixed.graph().nodes()).anyMatch(node -> node.is("If"));
  }

  private record Refusing(Signature signature, AtomicInteger asked) implements SlicingPlan {
    @Override
    public boolean supports(Map<String, Tensor> inputs) {
      asked.incrementAndGet();
      return false;
    }

    @Override
    public Tensors run(Map<String, Tensor> inputs) {
      throw new AssertionError();
    }

    @Override
    public int slices(Map<String, Shape> shapes) {
      return 1;
    }

    @Override
    public Tensors runUnsliced(Map<String, Tensor> inputs) {
      throw new AssertionError();
    }

    @Override
    public SequencedMap<String, TensorType> outputTypes(Map<String, TensorType> inputs) {
      throw new AssertionError();
    }

    @Override
    public void enqueue(Map<String, DeviceTensor> in, Map<String, DeviceTensor> out, long stream) {
      throw new AssertionError();
    }

    @Override
    public long deviceBytes() {
      return 0;
    }

    @Override
    public void close() {}
  }

  @Test
  void aRefusedCallFallsBackIsReportedOnceAndIsNotLoweredAgain() {
    ModelCase test = h.build("late", h.net.op("Sin", h.dense(h.x)));
    Model model = Model.of(test.model());
    Refusing whole = new Refusing(model.signature(), new AtomicInteger());
    Notices notices = new Notices();
    try (Plan plan = new ResidentPlan(whole, new PartitionedPlan(model, new FakeGpu()), notices)) {
      for (long rows : new long[] {2, 2, 3, 2, 3}) {
        ModelCase call = test.with(h.rows(rows));
        ModelCase.assertAgrees(
            "late", plan.run(call.inputs()).asMap(), call.expected(), Style.PLAIN);
      }
    }
    assertThat(whole.asked).hasValue(2);
    assertThat(notices.heard).singleElement().asString().contains("float32[2,32]", "Sin 'Sin_1'");
  }
}
