package io.lathe.internal.profile;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import io.lathe.Profiler;
import io.lathe.Workload;
import io.lathe.error.BadInputException;
import io.lathe.internal.bundle.BundleWriter;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.ort.TunedProvider;
import io.lathe.internal.select.Preparation;
import io.lathe.internal.testing.Python;
import io.lathe.internal.tuning.Tuning;
import io.lathe.internal.util.Json;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.internal.workload.Mix;
import io.lathe.model.Model;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.Progress;
import io.lathe.profile.CallProfile;
import io.lathe.profile.CallProfile.Group;
import io.lathe.profile.CallProfile.Kernel;
import io.lathe.profile.CallProfile.NodeTime;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Profiles on ONNX Runtime. What is asserted follows from the graphs, and no time is. */
class ProfilerTest {
  private static final Profiler QUICK =
      Profiler.create().withDevice(Device.CPU).withTime(Duration.ZERO).withRoofline(false);

  private final GraphBuilder graph = new GraphBuilder(17);
  private final Random random = new Random(1);

  @TempDir Path folder;

  private String node(String name, String op, String... inputs) {
    return graph.add(new Node(name, "", op, List.of(inputs), List.of(name + "_out"), Map.of()));
  }

  private String weight(long... dims) {
    float[] values = new float[(int) Shape.of(dims).size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = 0.1f + random.nextFloat();
    }
    return graph.constant(Tensor.of(Shape.of(dims), values));
  }

  private Model model(String... outputs) {
    return Model.of(ShapeInference.infer(graph.build(outputs)));
  }

  private static Kernel holding(CallProfile profile, String node) {
    List<Kernel> found =
        profile.kernels().stream().filter(kernel -> kernel.nodes().contains(node)).toList();
    assertThat(found).as(node).hasSize(1);
    return found.getFirst();
  }

  @Test
  void fusedKernelsGoByTheNodesThatTheyReplace() {
    String x = node("/stem/Conv", "Conv", graph.input("x", 1, 16, 12, 12), weight(32, 16, 3, 3));
    x =
        node(
            "/stem/bn/Norm",
            "BatchNormalization",
            x,
            weight(32),
            weight(32),
            weight(32),
            weight(32));
    x = node("/stem/Relu", "Relu", x);
    String y =
        node("/body/body.0/conv/Conv", "Conv", x, node("twice", "Neg", weight(32, 32, 1, 1)));
    y = node("/body/Relu", "Relu", node("/body/Add", "Add", y, x));
    CallProfile profile = QUICK.profile(model(node("swish", "HardSwish", node("sine", "Sin", y))));

    Kernel stem = holding(profile, "/stem/Conv");
    assertThat(stem.nodes()).containsExactly("/stem/Conv", "/stem/bn/Norm", "/stem/Relu");
    assertThat(stem.flops()).isEqualTo(2L * 32 * 10 * 10 * 16 * 3 * 3);
    assertThat(stem.bytes()).isEqualTo(4L * (16 * 12 * 12 + 32 * 16 * 9 + 32 + 32 * 10 * 10));
    Kernel body = holding(profile, "/body/Relu");
    assertThat(body.name()).isEqualTo("/body/body.0/conv/Conv");
    assertThat(body.module()).isEqualTo("body.0.conv");
    assertThat(body.nodes()).containsExactly(body.name(), "/body/Add", "/body/Relu");
    assertThat(profile.nodes())
        .contains(
            new NodeTime("twice", "Neg", "", null, null),
            new NodeTime("/body/Add", "Add", "body", 0.0, body.name()));
    assertThat(
            profile.nodes().stream()
                .filter(node -> node.ms() != null)
                .mapToDouble(NodeTime::ms)
                .sum())
        .isCloseTo(profile.totals().kernelsMs(), within(1e-9));
    assertThat(profile.timeline())
        .extracting(CallProfile.Span::kernel)
        .containsExactlyElementsOf(IntStream.range(0, profile.kernels().size()).boxed().toList());
    assertThat(profile.passes()).isEmpty();
    assertThat(profile.totals().gapsMs()).isNull();
    assertThat(profile.kernels()).allMatch(kernel -> kernel.floorMs() == null);
  }

  @Test
  void aDottedNameIsAModulePath() {
    String x = node("block.0.expand", "Sin", graph.input("x", 4));
    CallProfile profile = QUICK.profile(model(node("head", "Tan", node("block.gate", "Cos", x))));
    assertThat(FlameGraph.folded(profile).lines().map(line -> line.replaceFirst(" \\d+$", "")))
        .containsExactly(
            "block;0;expand;Sin (block.0.expand)", "block;gate;Cos (block.gate)", "Tan (head)");
  }

  private String rounded(String name, String value) {
    String scale = weight();
    String zero = graph.constant(Tensor.zeros(DataType.UINT8, Shape.of()));
    return node(
        name + "_dq",
        "DequantizeLinear",
        node(name + "_q", "QuantizeLinear", value, scale, zero),
        scale,
        zero);
  }

  private String quantizedConv(String name, String x, long from, long to) {
    String codes = graph.constant(Tensor.zeros(DataType.UINT8, Shape.of(to, from, 1, 1)));
    String zero = graph.constant(Tensor.zeros(DataType.UINT8, Shape.of()));
    String conv =
        node(name, "Conv", x, node(name + "_w", "DequantizeLinear", codes, weight(), zero));
    return rounded(name, node(name + "_relu", "Relu", conv));
  }

  @Test
  void aQuantizedBundleHasAKernelForEachLayer() {
    String x = quantizedConv("first", rounded("x", graph.input("x", 1, 4, 2, 2)), 4, 8);
    x = rounded("gate", node("gate", "Sigmoid", quantizedConv("second", x, 8, 16)));
    Model model = model(quantizedConv("third", x, 16, 32));
    Mix call = Mix.of(new CaseSpec("a", 1, Map.of(), Map.of()));
    Candidate sessions =
        new TunedProvider()
            .build(
                Preparation.unprofiled(model, call, Duration.ZERO, Tuning.DEFAULT, Progress.NONE));
    BundleWriter.write(folder, "ort-int8-static", model.signature(), sessions, Map.of());
    sessions.plan().close();

    CallProfile profile = QUICK.profileBundle(folder, model);
    assertThat(profile.kernels())
        .filteredOn(kernel -> kernel.implementation().startsWith("QLinear"))
        .extracting(kernel -> kernel.name() + " " + kernel.op() + " " + kernel.flops())
        .containsExactly(
            "first Conv 256", "second Conv 1024", "gate Sigmoid 64", "third Conv 4096");
    assertThat(holding(profile, "first_relu").name()).isEqualTo("first");
  }

  @Test
  void memoryFollowsTheShapesThatACallReallyHas() {
    String wide =
        node(
            "tile", "Tile", graph.input("x", 10), graph.constant(Tensor.ofLongs(Shape.of(1), 100)));
    String found = node("find", "NonZero", wide);
    Model model = model(node("count", "Size", found));
    float[] values = {1, 0, 0, 2, 0, 0, 3, 0, 0, 0};
    CallProfile profile =
        QUICK
            .withWorkload(Workload.of(Map.of("x", Tensor.of(Shape.of(10), values))))
            .profile(model);
    assertThat(profile.kernels())
        .extracting(Kernel::liveBytes)
        .containsExactly(4040L, 4000L + 300 * 8, 300L * 8 + 8);
    assertThat(profile.memory().peakKernel()).isEqualTo(1);
    assertThat(holding(profile, "find").flops()).isNull();
    assertThat(profile.notes()).anyMatch(note -> note.contains("leave out 1 kernel"));
  }

  @Test
  void namesStayTextInEveryFile() throws Exception {
    String name = "/a;b<script>&\"\\\n\u001b[2J😀/\"dur\":1,\"name\":\"model_run\"";
    CallProfile profile =
        QUICK.profile(
            model(node(name, "Conv", graph.input("x", 1, 16, 4, 4), weight(16, 16, 1, 1))));
    assertThat(holding(profile, name).op()).isEqualTo("Conv");
    assertThat(Profiler.toText(profile)).doesNotContain("\u001b");
    assertThat(Profiler.write(profile, folder)).allMatch(Files::isRegularFile);
    var svg =
        DocumentBuilderFactory.newInstance()
            .newDocumentBuilder()
            .parse(folder.resolve("flame.svg").toFile());
    assertThat(svg.getElementsByTagName("script").getLength()).isZero();
    assertThat(svg.getDocumentElement().getTextContent()).contains("a;b<script>&");
    assertThat(Files.readAllLines(folder.resolve("flame.folded")))
        .hasSameSizeAs(profile.kernels())
        .allMatch(line -> line.matches("[^;]+;[^;]+ \\d+"));
    assertThat(Json.read(folder.resolve("trace.json"), JsonNode.class).findValuesAsText("name"))
        .contains(name);
    assertThat(Json.read(folder.resolve("profile.json"), CallProfile.class)).isEqualTo(profile);
  }

  @Test
  void gradientsAreKnownByTheirNamesOrByTheUsersWord() {
    String x = graph.input("x", 4, 4);
    String loss = node("loss", "Sin", x);
    Model model = model(loss, node("x.grad", "Mul", node("slope", "Cos", x), loss));
    assertThat(QUICK.profile(model).passes())
        .extracting(group -> group.name() + group.kernels())
        .containsExactly("forward1", "backward2");
    assertThat(QUICK.withForwardResults(List.of(loss, "slope_out")).profile(model).passes())
        .extracting(Group::kernels)
        .containsExactly(2, 1);
    assertThatThrownBy(() -> QUICK.withForwardResults(List.of("los")).profile(model))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("no value 'los'");
  }

  @Test
  void aModelThatComputesNothingHasAProfile() {
    CallProfile profile = QUICK.profile(model(graph.input("x", 2)));
    assertThat(profile.kernels()).isEmpty();
    assertThat(Profiler.toText(profile)).contains("real call");
    assertThat(Profiler.write(profile, folder)).hasSize(4);
  }

  @Test
  @Tag("python")
  void readsPyTorchsJointGraphAndModulePaths() throws Exception {
    Python.run("joint_graph.py", "export", folder);
    CallProfile joint = QUICK.profile(Model.read(folder.resolve("joint.onnx")));
    long first = 2 * 32 * 64 * 128;
    long second = 2 * 32 * 128 * 10;
    Map<String, Long> products =
        joint.kernels().stream()
            .filter(kernel -> kernel.op().matches("Gemm|MatMul"))
            .collect(Collectors.groupingBy(Kernel::pass, Collectors.summingLong(Kernel::flops)));
    // Each layer has a product for its weight's gradient, and the second one for its input's too.
    assertThat(products)
        .isEqualTo(Map.of("forward", first + second, "backward", first + 2 * second));
    assertThat(joint.passes().stream().mapToDouble(Group::ms).sum())
        .isCloseTo(joint.totals().kernelsMs(), within(1e-9));

    CallProfile forward = QUICK.profile(Model.read(folder.resolve("forward.onnx")));
    assertThat(forward.passes()).isEmpty();
    assertThat(forward.nodes())
        .extracting(NodeTime::module)
        .containsExactly("0", "1.0", "1.1", "1.2");
  }
}
