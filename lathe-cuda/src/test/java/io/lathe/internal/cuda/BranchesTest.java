package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.partition.BranchingPlan;
import io.lathe.internal.kernel.workshop.Workshop;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.ort.DefaultProvider;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.rewrite.InputBranches;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.Placement;
import io.lathe.plan.Plan;
import io.lathe.plan.Profile;
import io.lathe.plan.Provider;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An If on an input, as a plan for each branch. */
class BranchesTest {
  private static final int WIDTH = 16;

  private final Notices notices = new Notices();

  @TempDir Path folder;

  /** A decoder that joins its past to the new tokens from the second step on. */
  private static ModelCase decoder() {
    Net n = new Net(5, 17);
    String x = n.input(n.noise(1, 0, 3, WIDTH), rows("tokens"));
    String past = n.input(n.noise(1, 0, 0, WIDTH), rows("past"));
    String step = n.input(Tensor.ofLongs(Shape.of(), 0));
    String first = n.op("Equal", step, n.constant(Tensor.ofLongs(Shape.of(), 0)));
    Node join =
        new Node(
            "join",
            "",
            "Concat",
            List.of(past, x),
            List.of("all"),
            Map.of("axis", new Attribute.Int(0)));
    Map<String, Attribute> branches =
        Map.of(
            "then_branch",
            product(n, "early", x, List.of()),
            "else_branch",
            product(n, "late", "all", List.of(join)));
    ModelCase partial = n.build("decoder", first);
    Graph graph = partial.model().graph();
    List<Node> nodes = new ArrayList<>(graph.nodes());
    nodes.add(new Node("choice", "", "If", List.of(first), List.of("y"), branches));
    OnnxModel model = partial.model().withGraph(graph.withNodes(nodes).withOutputs(List.of("y")));
    return new ModelCase("decoder", ShapeInference.infer(model), partial.inputs());
  }

  private static TensorType rows(String symbol) {
    return TensorType.of(DataType.FLOAT32, List.of(new Dim.Symbol(symbol), new Dim.Fixed(WIDTH)));
  }

  private static Attribute product(Net n, String name, String x, List<Node> before) {
    List<Node> nodes = new ArrayList<>(before);
    nodes.add(
        new Node(
            name, "", "MatMul", List.of(x, n.weight(0.25, WIDTH, WIDTH)), List.of(name), Map.of()));
    Map<String, TensorType> types =
        Map.of(name, new TensorType(DataType.FLOAT32, Optional.empty()));
    return new Attribute.Subgraph(
        new Graph(name, List.of(), List.of(name), nodes, Map.of(), types, Map.of()));
  }

  private static ModelCase later(ModelCase first, long step) {
    Net n = new Net(step);
    n.input(1, WIDTH);
    n.input(step, WIDTH);
    String last = n.input(Tensor.ofLongs(Shape.of(), step));
    return first.with(n.build("", last).inputs());
  }

  private static void assertRuns(Plan plan, ModelCase first) {
    for (ModelCase call : List.of(first, later(first, 3), later(first, 4), first)) {
      ModelCase.assertAgrees(
          call.name(), plan.run(call.inputs()).asMap(), call.expected(), Style.FUSED);
    }
  }

  private BuildRequest request(ModelCase first, boolean both) {
    Model model = Model.of(first.model());
    List<Map<String, Tensor>> samples =
        both ? List.of(first.inputs(), later(first, 2).inputs()) : List.of(first.inputs());
    return new BuildInputs(
        model, model, samples, new Profile("", List.of()), Duration.ZERO, notices);
  }

  @Test
  void eachBranchLowersWholly() {
    BuildRequest request = request(decoder(), true);

    Workshop.Lowered lowered =
        new CudaWorkshop().lower(request.rewritten(), request.samples(), List.of());

    assertThat(lowered.fallback()).isEmpty();
    assertThat(lowered.tasks()).isNotEmpty();
  }

  /** ONNX Runtime stands in for the GPU. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCallGoesToThePlanOfItsBranchWhichIsBuiltOnce(boolean both) throws IOException {
    ModelCase first = decoder();
    Provider stand = new DefaultProvider();
    List<List<String>> built = new ArrayList<>();
    Function<BuildRequest, Candidate> builder =
        request -> {
          built.add(request.rewritten().onnx().graph().nodes().stream().map(Node::op).toList());
          return stand.build(request);
        };
    Candidate candidate =
        BranchingPlan.build(
            InputBranches.of(first.model()).orElseThrow(), request(first, both), builder, builder);

    try (Plan plan = candidate.plan()) {
      assertRuns(plan, first);
    }
    assertThat(built).containsExactly(List.of("MatMul"), List.of("Concat", "MatMul"));

    candidate.save(folder);
    built.clear();
    try (Plan plan =
        BranchingPlan.open(
            stand.open(folder, notices),
            folder,
            way -> stand.open(way, notices),
            builder,
            notices)) {
      assertRuns(plan, first);
    }
    assertThat(built).hasSize(both ? 0 : 1);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  @Tag("gpu")
  void bothBranchesRunOnTheGpu(boolean both) throws IOException {
    OnGpu.assumeAGpu();
    ModelCase first = decoder();
    Provider provider = new CudaProvider.Tuned();
    Candidate candidate = provider.build(request(first, both));

    try (Plan plan = candidate.plan()) {
      assertRuns(plan, first);
    }
    candidate.save(folder);
    try (Plan plan = provider.open(folder, notices)) {
      assertRuns(plan, first);
    }
    assertThat(candidate.placements()).map(Placement::device).containsOnly(Device.CUDA);
    assertThat(notices.heard).noneMatch(notice -> notice.contains("CPU"));
  }
}
