package io.lathe.internal.kernel.partition;

import static io.lathe.internal.kernel.partition.Part.Kind.CPU;
import static io.lathe.internal.kernel.partition.Part.Kind.GPU;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ai.onnx.proto.OnnxMl.TypeProto;
import com.google.protobuf.TextFormat;
import io.lathe.error.BadInputException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Opaque;
import io.lathe.internal.kernel.Crowd;
import io.lathe.internal.kernel.FakeGpu;
import io.lathe.internal.kernel.Hybrids;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

class PartitionedPlanTest {
  private final Hybrids h = new Hybrids(1);
  private final Net net = h.net;
  private final FakeGpu gpu = new FakeGpu();

  private PartitionedPlan plan(ModelCase test) {
    return new PartitionedPlan(Model.of(test.model()), gpu);
  }

  /** Checks a call against the oracle, and returns the parts that answered it. */
  private static List<Part> check(PartitionedPlan plan, ModelCase test) {
    List<Leg.Timed> trace = new ArrayList<>();
    Map<String, Tensor> outputs = plan.run(test.inputs(), trace).asMap();
    ModelCase.assertAgrees(test.name(), outputs, test.expected(), Style.PLAIN);
    return trace.stream().map(timed -> timed.leg().part()).toList();
  }

  private List<Part> check(ModelCase test) {
    try (PartitionedPlan plan = plan(test)) {
      return check(plan, test);
    }
  }

  private ModelCase sandwich() {
    return h.build("sandwich", h.dense(h.foreign(h.dense(h.x))));
  }

  @Test
  void closingTheOutputsFreesThoseOfThePartsThatMadeThem() {
    ModelCase test = sandwich();
    try (PartitionedPlan plan = plan(test)) {
      Tensors outputs = plan.run(test.inputs());
      Tensor kept = outputs.asMap().firstEntry().getValue();
      ModelCase.assertAgrees("open", outputs.asMap(), test.expected(), Style.PLAIN);

      outputs.close();

      assertThatThrownBy(kept::toFloats).isInstanceOf(IllegalStateException.class);
    }
  }

  @Test
  void onlyWhatTheCpuReadsOrWritesIsCopied() {
    String skip = h.dense(h.x);
    String down = h.dense(skip);
    String up = net.op("Sin", down);
    String sum = net.op("Add", h.dense(up), skip);
    ModelCase test = h.build("skip", sum);

    try (PartitionedPlan plan = plan(test)) {
      check(plan, test);
      assertThat(gpu.copied).containsExactly(h.x, down, up, sum);

      gpu.copied.clear();
      checkOnGpu(plan, test);
      assertThat(gpu.copied).containsExactly(down, up);
    }
  }

  @Test
  void valuesAlsoStayOnTheGpuAcrossAShapeThatDependsOnData() {
    String skip = h.dense(h.x);
    ModelCase test = h.build("skip", net.op("Add", h.dense(h.foreign(h.dense(skip))), skip));

    check(test);

    assertThat(gpu.copied).isNotEmpty().doesNotContain(skip);
  }

  private void checkOnGpu(PartitionedPlan plan, ModelCase test) {
    Map<String, Shape> shapes = Schedule.shapes(test.inputs());
    FakeGpu.HeldValues values = gpu.new HeldValues(test.inputs());
    Map<String, Tensor> onHost = plan.run(shapes, values).asMap();
    Map<String, Tensor> outputs = new LinkedHashMap<>();
    plan.outputTypes(shapes)
        .forEach(
            (name, type) -> {
              outputs.put(name, onHost.getOrDefault(name, values.held.get(name)));
              assertThat(outputs.get(name).type()).isEqualTo(type);
            });
    ModelCase.assertAgrees(test.name(), outputs, test.expected(), Style.PLAIN);
  }

  @Test
  void aCallOnTheGpuGetsOutputsFromEveryKindOfPlace() {
    String early = h.dense(net.op("Sin", h.x));
    String onCpu = net.op("Sin", early);
    ModelCase test = h.build("all", early, onCpu, h.dense(onCpu), h.x, net.weight(1, 3));

    try (PartitionedPlan plan = plan(test)) {
      checkOnGpu(plan, test);
    }
  }

  @Test
  void anOutputWhoseShapeDependsOnDataHasNoTypeBeforeTheCall() {
    ModelCase test = h.build("filter", h.filter(h.dense(h.x)));

    try (PartitionedPlan plan = plan(test)) {
      assertThatThrownBy(() -> plan.outputTypes(Schedule.shapes(test.inputs())))
          .isInstanceOf(UnsupportedModelException.class)
          .hasMessageContaining("call from the host");
    }
  }

  @Test
  void aBranchGetsWhatItCaptures() {
    ModelCase test = h.build("if", h.dense(h.choice(h.dense(h.x), h.dense(h.x))));
    try (PartitionedPlan plan = plan(test)) {
      for (double mean : new double[] {-1, 1}) {
        assertThat(check(plan, test.with(Map.of(h.x, net.noise(1, mean, 6, Hybrids.WIDTH)))))
            .extracting(Part::kind)
            .containsExactly(GPU, CPU, GPU);
      }
    }
  }

  @Test
  void sequencesAtEitherEndLeaveTheHeavyNodesOnTheGpu() throws Exception {
    String rows = net.op("SequenceConstruct", h.x, h.x);
    String middle = h.dense(net.with("ConcatFromSequence", "axis=0", rows));
    String out = net.op("SequenceConstruct", middle, h.dense(middle));
    OnnxModel whole = net.build("lists", out).model();
    Graph graph = whole.graph();
    String floats = "sequence_type { elem_type { tensor_type { elem_type: 1 } } }";
    Opaque list = new Opaque(TextFormat.parse(floats, TypeProto.class).toByteArray());
    Graph cut =
        new Graph(
            "lists",
            List.of(rows),
            List.of(out),
            graph.nodes().subList(1, graph.nodes().size()),
            graph.initializers(),
            Map.of(),
            Map.of(rows, list, out, list));
    Map<String, Tensor> inputs =
        Map.of(rows + "[0]", h.rows(60).get(h.x), rows + "[1]", h.rows(5).get(h.x));

    assertThat(check(new ModelCase("lists", whole.withGraph(cut), inputs)))
        .extracting(Part::kind)
        .containsExactly(CPU, GPU, CPU);
  }

  @Test
  void aSequenceStaysInOnePartWithAllThatLiesOnItsWay() {
    String sequence = net.op("SequenceConstruct", h.dense(h.x));
    String inner = h.dense(net.op("Tanh", net.with("ConcatFromSequence", "axis=0", sequence)));
    String joined =
        net.with("ConcatFromSequence", "axis=0", net.op("SequenceInsert", sequence, inner));

    List<Part> parts = check(h.build("sequence", joined));

    assertThat(parts).extracting(Part::kind).containsExactly(GPU, CPU);
    assertThat(parts.getLast().model().graph().nodes()).extracting(Node::op).contains("MatMul");
  }

  @Test
  void heavyWorkAfterADataDependentShapeIsSpecializedForWhatArrives() {
    String kept = h.filter(h.dense(h.x));
    ModelCase test =
        h.build("filter", net.op("Reshape", h.dense(kept), net.op("Shape", kept)), kept);
    try (PartitionedPlan plan = plan(test)) {
      for (double mean : new double[] {9, 0, -9, 9}) {
        List<Part> parts = check(plan, test.with(Map.of(h.x, net.noise(1, mean, 9, 32))));
        assertThat(parts).extracting(Part::kind).containsExactly(GPU, CPU, GPU);
      }
      assertThat(gpu.opened).as("one before the filter and three after").hasValue(4);
    }
  }

  @Test
  void lightWorkAfterADataDependentShapeStaysOnTheCpu() {
    assertThat(check(h.build("tail", net.op("Relu", h.filter(h.dense(h.x))))))
        .extracting(Part::kind)
        .containsExactly(GPU, CPU);
  }

  @Test
  void anOperatorOfAnotherDomainNeedsNoShapeRule() {
    ModelCase plain =
        h.build("domain", h.dense(net.op("Tanh", h.dense(net.op("Tanh", h.dense(h.x))))));
    Graph graph = plain.model().graph();
    List<Node> nodes =
        graph.nodes().stream()
            .map(
                n ->
                    n.is("Tanh")
                        ? new Node(
                            n.name(),
                            "com.microsoft",
                            "QuickGelu",
                            n.inputs(),
                            n.outputs(),
                            Map.of())
                        : n)
            .toList();
    OnnxModel model =
        new OnnxModel(
            10, Map.of("", 20, "com.microsoft", 1), graph.withNodes(nodes), plain.model().rest());

    assertThat(check(new ModelCase("domain", model, plain.inputs())))
        .extracting(Part::kind)
        .containsExactly(GPU, CPU, GPU, CPU, GPU);
  }

  @Test
  void aFusedNodeThatFallsBackIsExpanded() {
    String normal = net.op("LayerNormalization", h.dense(h.x), net.weight(1, Hybrids.WIDTH));

    List<Part> parts = check(h.build("norm", h.dense(normal)));

    assertThat(parts).extracting(Part::kind).containsExactly(GPU, CPU, GPU);
    assertThat(parts.get(1).reasons().values()).containsExactly("no kernel for LayerNorm");
  }

  @Test
  void outputsThatNoNodeComputesAreCopies() {
    String constant = net.weight(1, 3);
    ModelCase test = h.build("through", constant, h.x, net.op("Sin", h.dense(h.x)));
    try (PartitionedPlan plan = plan(test)) {
      plan.run(test.inputs()).asMap().values().forEach(tensor -> tensor.data().fill((byte) 0));

      assertThat(test.inputs().get(h.x).getDouble(0)).isNotZero();
      assertThat(test.model().graph().initializers().get(constant).getDouble(0)).isNotZero();
      check(plan, test);
    }
  }

  @Test
  void aBadCallIsNamedAndLeavesThePlanWorking() {
    String index = net.input(Tensor.ofLongs(Shape.of(1), 2));
    ModelCase test = h.build("gather", net.op("Gather", h.dense(h.x), index));
    Map<String, Tensor> beyond =
        Map.of(h.x, test.inputs().get(h.x), index, Tensor.ofLongs(Shape.of(1), 99));
    try (PartitionedPlan plan = plan(test)) {
      assertThatThrownBy(() -> plan.run(Map.of())).hasMessageContaining("is missing");
      assertThatThrownBy(() -> plan.run(beyond))
          .isInstanceOf(BadInputException.class)
          .hasMessageContaining("Gather");
      check(plan, test);
    }
  }

  @Test
  void keepsABoundedNumberOfShapesAndFreesThemAll() {
    ModelCase test = h.build("shapes", net.op("Sin", h.dense(h.x)));
    PartitionedPlan plan = plan(test);
    for (int rows = 0; rows < 40; rows++) {
      check(plan, test.with(h.rows(rows)));
    }
    assertThat(gpu.live).hasValue(PartitionedPlan.MAX_ROUTES);
    plan.close();
    plan.close();

    assertThat(gpu.live).hasValue(0);
    assertThat(gpu.closings).hasValue(1);
  }

  @Test
  void eachThreadGetsItsOwnAnswersUntilThePlanCloses() throws Exception {
    ModelCase test = sandwich();
    PartitionedPlan plan = plan(test);
    List<Runnable> calls = new ArrayList<>();
    for (int thread = 0; thread < 32; thread++) {
      ModelCase own = test.with(h.rows(1 + thread % 20));
      Map<String, Tensor> expected = own.expected();
      calls.add(
          () -> ModelCase.assertAgrees("", plan.run(own.inputs()).asMap(), expected, Style.PLAIN));
    }

    Crowd.callUntilClosed(calls, 1, plan::close);

    assertThat(gpu.live).hasValue(0);
  }

  @Test
  void randomModelsAgreeWithTheOracleInParts() {
    int divided = 0;
    for (int seed = 0; seed < 60; seed++) {
      Hybrids writer = new Hybrids(seed);
      Random random = writer.net.random;
      List<String> values = new ArrayList<>(List.of(writer.x));
      for (int i = 0; i < 10; i++) {
        String a = values.get(random.nextInt(values.size()));
        String b = values.getLast();
        values.add(
            switch (random.nextInt(8)) {
              case 0 -> writer.net.op("Add", a, b);
              case 1 -> writer.net.op("Sin", b);
              case 2 -> writer.foreign(a);
              case 3 -> writer.choice(a, b);
              case 4 -> writer.net.op("Reshape", b, writer.net.op("Shape", a));
              default -> writer.dense(b);
            });
      }
      ModelCase test =
          writer.build(
              "seed " + seed,
              writer.dense(writer.filter(values.getLast())),
              values.get(1 + random.nextInt(10)));
      try (PartitionedPlan plan = plan(test)) {
        for (long rows : new long[] {7, 3}) {
          List<Part> parts = check(plan, test.with(writer.rows(rows)));
          assertThat(parts.getLast().kind()).as(test.name()).isEqualTo(GPU);
          divided += parts.size() > 3 ? 1 : 0;
        }
      }
    }
    assertThat(divided).isGreaterThan(30);
    assertThat(gpu.live).hasValue(0);
  }
}
