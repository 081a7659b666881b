package io.lathe.inspect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lathe.error.BadInputException;
import io.lathe.inspect.ModelSummary.Operator;
import io.lathe.internal.bundle.BundleWriter;
import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.lower.Lowering;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.Scenario;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.model.Model;
import io.lathe.plan.Candidate;
import io.lathe.plan.Plan;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class InspectionTest {
  @TempDir Path folder;

  @Test
  void countsAreThoseOfTheShapesAskedFor() {
    Inspection inspection = Inspection.of(Networks.dense(1, 2));
    ModelSummary summary = inspection.withShapes(Map.of("image", Shape.of(3, 8, 4, 4))).summary();

    long outputs = 3 * 8 * 4 * 4;
    assertThat(summary.operators())
        .containsExactly(
            new Operator("Conv", 2, 8 * 8 + 8 * 16, 2 * outputs * (8 + 16), 0),
            new Operator("BatchNormalization", 2, 2 * 4 * 8, 2 * 2 * outputs, 0),
            new Operator("Relu", 2, 0, 2 * outputs, 0),
            new Operator("Concat", 1, 0, 0, 0));
    assertThat(summary.parameterBytes()).isEqualTo(4 * 256);
    assertThat(summary.notes()).isEmpty();
    assertThat(inspection.summary().flops() * 3).isEqualTo(summary.flops());
    assertThat(inspection.summary().notes()).singleElement().asString().contains("batch=1");
    assertThatThrownBy(() -> inspection.withShapes(Map.of("image", Shape.of(3))).summary())
        .hasMessageContaining("float32[batch,8,4,4]");
  }

  @Test
  void tiedWeightsCountOnceAndUnknownWorkIsSaid() throws IOException {
    Networks net = new Networks();
    String tied = net.weight(4, 4);
    String x = net.node("b", "MatMul", net.node("a", "MatMul", net.image(), tied), tied);
    String flat = net.node("c", "Reshape", x, net.graph.constant(Tensor.ofLongs(Shape.of(1), -1)));
    String y = net.graph.add(new Node("d", "acme", "Magic", List.of(flat), List.of("y"), Map.of()));
    Inspection inspection = Inspection.of(net.model(y));

    ModelSummary summary = inspection.writeHtml(folder.resolve("g.html"));

    assertThat(summary.parameters()).isEqualTo(16);
    assertThat(summary.operators()).contains(new Operator("acme.Magic", 1, 0, 0, 1));
    assertThat(summary.toString()).contains("at least 2.05 k", "not counted: 1 node");
    assertThat(summary.notes()).anyMatch(note -> note.contains("no graph of GPU kernels"));
    assertThat(data(inspection).get("stages")).hasSize(1);
  }

  @Test
  void eachNodeIsTracedIntoTheNodeThatDoesItsWork() throws IOException {
    Networks net = new Networks();
    String x = net.layer("/first", net.node("idle", "Identity", net.image()), 8);
    String twice = net.node("sum", "Add", net.node("one", "Tanh", x), net.node("other", "Tanh", x));
    net.node("dead", "Exp", x);
    String y = net.node("scale", "Mul", twice, net.node("ahead", "Sqrt", net.weight(4)));

    JsonNode stages = data(Inspection.of(net.model(y))).get("stages");

    assertThat(origins(stages, 1, "/first/conv/Conv"))
        .containsExactly("/first/conv/Conv", "/first/norm/Norm");
    assertThat(origins(stages, 1, "sum")).containsExactly("sum");
    assertThat(origins(stages, 2, "/first/conv/Conv"))
        .startsWith("/first/conv/Conv", "/first/Relu");
    assertThat(Stream.of("idle", "other", "dead", "ahead"))
        .map(name -> unit(stages, 0, name).get("fate").asText())
        .containsExactly(
            "has no effect",
            "repeats another node",
            "its result is not needed",
            "computed ahead, from constants and shapes");
  }

  @Test
  void theNodesOfAttentionGoToItsKernelAndNotToItsAdapters() throws IOException {
    Networks net = new Networks();
    String q = net.graph.input("q", 1, 2, 16, 32);
    String keys =
        net.node(
            "keys",
            "Transpose",
            Map.of("perm", Attribute.ints(0, 1, 3, 2)),
            net.graph.input("k", 1, 2, 16, 32));
    String weights = net.node("softmax", "Softmax", net.node("scores", "MatMul", q, keys));
    String y = net.node("mix", "MatMul", weights, net.graph.input("v", 1, 2, 16, 32));

    JsonNode stages = data(Inspection.of(net.model(y))).get("stages");

    JsonNode attention =
        stages
            .at("/1/units")
            .valueStream()
            .filter(u -> u.get("op").asText().equals("Attention"))
            .findAny()
            .orElseThrow();
    assertThat(origins(stages, 1, attention.get("name").asText()))
        .contains("scores", "softmax", "mix");
    assertThat(attention.at("/figures/0").asLong())
        .isGreaterThanOrEqualTo(2 * 2 * 2 * 16 * 16 * 32);
  }

  @Test
  void aGpuBundleShowsItsKernelsWithoutAGpu() throws IOException {
    Model original = Networks.dense(1, 2);
    Path bundle = gpuBundle(original);

    JsonNode alone = data(Inspection.read(bundle));
    JsonNode whole = data(Inspection.read(bundle).withOriginal(original));

    assertThat(whole.get("stages").findValuesAsText("note"))
        .noneMatch(n -> n.contains("Not found"));
    JsonNode kernel = unit(whole.get("stages"), 2, "/block0/layer1/conv/Conv");
    assertThat(kernel.get("op").asText()).isEqualTo("Conv + Relu");
    assertThat(kernel.get("runs").asText()).isEqualTo("kernel 2");
    assertThat(kernel.get("module").asText()).isEqualTo("block0.layer1.conv");
    assertThat(kernel.at("/outputs/0/type").asText()).isEqualTo("float32[2,8,4,4]");
    // Each node of the original took 1 ms, and the folded norm is in the original alone.
    assertThat(kernel.at("/figures/2").asDouble()).isEqualTo(3);
    assertThat(unit(alone.get("stages"), 1, "/block0/layer1/conv/Conv").at("/figures/2").asDouble())
        .isEqualTo(2);
    assertThat(alone.at("/measures/2/notes/1").asText()).contains("28.6% of the time");
    assertThatThrownBy(() -> Inspection.read(bundle).withOriginal(Networks.dense(1, 3)))
        .hasMessageContaining("made from another model");

    Files.delete(bundle.resolve("report.json"));
    assertThat(Inspection.read(bundle).writeHtml(folder.resolve("bare.html")).notes())
        .anyMatch(note -> note.contains("has no report.json"));
  }

  /** Saves what the CUDA provider would: the rewritten model, and a report of its lowered steps. */
  private Path gpuBundle(Model original) {
    Rewriter rewriter = new Rewriter(new OrtEvaluator());
    Model stored = Model.of(rewriter.rewrite(original.onnx()).model());
    OnnxModel fixed =
        rewriter.specialize(stored.onnx(), Map.of("image", Shape.of(2, 8, 4, 4))).model();
    Schedule schedule = Lowering.lower(Transformers.recognize(fixed), Style.FUSED);
    String report =
        Scenario.STORED.edited(
            tree -> {
              tree.withObject("/workload/0").putObject("inputs").put("image", "float32[2,8,4,4]");
              tree.withObject("/rewrites")
                  .put("nodes_before", original.onnx().graph().nodes().size());
              ArrayNode entries = tree.withObject("/profile").putArray("entries");
              for (Node node : original.onnx().graph().nodes()) {
                entries.addObject().put("node", node.name()).put("op", node.op()).put("millis", 1);
              }
              ArrayNode steps = selected(tree).putArray("placements");
              schedule
                  .steps()
                  .forEach(step -> place(steps, step.nodes(), "kernel " + steps.size()));
              place(steps, schedule.free(), "a view of memory, with no kernel");
            });
    Candidate candidate =
        new Candidate() {
          @Override
          public Plan plan() {
            throw new AssertionError("nothing is to run");
          }

          @Override
          public void save(Path plan) {
            stored.write(plan.resolve("model.onnx"));
          }
        };
    Path bundle = folder.resolve("bundle");
    BundleWriter.write(
        bundle,
        Scenario.parse(report, Report.class).selected(),
        stored.signature(),
        candidate,
        Map.of("report.json", report));
    return bundle;
  }

  static ObjectNode selected(JsonNode report) {
    return (ObjectNode)
        report
            .get("candidates")
            .valueStream()
            .filter(row -> row.get("name").equals(report.get("selected")))
            .findAny()
            .orElseThrow();
  }

  private static void place(ArrayNode steps, List<Node> nodes, String implementation) {
    ObjectNode step = steps.addObject().put("device", "cuda").put("implementation", implementation);
    ArrayNode names = step.putArray("nodes");
    nodes.forEach(node -> names.add(node.name()));
  }

  @Test
  void aFileOfAnotherKindOrModelIsRefusedAndNothingIsWritten() throws IOException {
    Inspection inspection = Inspection.of(Networks.dense(1, 2));
    Path page = folder.resolve("g.html");
    for (String text : List.of("[]", "{\"kernels\": [", "{\"graph\": []}", "null")) {
      Path file = Files.writeString(folder.resolve("p.json"), text);
      assertThatThrownBy(() -> inspection.withProfile(file))
          .isInstanceOf(BadInputException.class)
          .hasMessageContainingAll("p.json", "lathe profile --json");
    }
    Path other =
        Files.writeString(
            folder.resolve("p.json"), "{\"kernels\": [], \"nodes\": [{\"name\": \"x\"}]}");
    assertThatThrownBy(() -> inspection.withProfile(other).writeHtml(page))
        .hasMessageContaining("of another model");
    Files.writeString(other, "{\"kernels\": [], \"nodes\": [], \"totals\": {}}");
    assertThatThrownBy(() -> inspection.withProfile(other)).hasMessageContaining("whole calls");
    assertThatThrownBy(() -> inspection.writeHtml(other)).hasMessageContaining("must end in .html");
    assertThat(folder.toFile().list()).containsOnly("p.json");
  }

  private JsonNode data(Inspection inspection) throws IOException {
    Path page = folder.resolve("page.html");
    inspection.writeHtml(page);
    String html = Files.readString(page);
    int start = html.indexOf('>', html.indexOf("<script id=\"data\"")) + 1;
    return Scenario.parse(html.substring(start, html.indexOf("</script>", start)), JsonNode.class);
  }

  private static JsonNode unit(JsonNode stages, int stage, String name) {
    return stages
        .get(stage)
        .get("units")
        .valueStream()
        .filter(unit -> unit.get("name").asText().equals(name))
        .findFirst()
        .orElseThrow();
  }

  private static Stream<String> origins(JsonNode stages, int stage, String name) {
    return unit(stages, stage, name)
        .get("origins")
        .valueStream()
        .map(index -> stages.get(stage - 1).get("units").get(index.asInt()).get("name").asText());
  }
}
