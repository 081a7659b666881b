package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.java;
import static io.lathe.internal.cli.CommandResult.lathe;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lathe.internal.demo.DemoModel;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.testing.QuickDecisions;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.tensor.Npy;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The commands on the real CPU providers. */
class MainTest {
  @TempDir static Path temp;
  private static Path model;
  private static Path bundle;
  private static Path never;
  private static CommandResult demo;

  @BeforeAll
  static void runTheDemo() {
    model = temp.resolve("demo.onnx");
    bundle = temp.resolve("demo");
    never = temp.resolve("never");
    demo = lathe("demo", "--device", "cpu", "--out", bundle, "--save-model", model).succeeds();
  }

  @Test
  void theDemoEndsWithTheCandidatesAndTheBundle() {
    assertThat(demo.out())
        .containsSubsequence("Bottlenecks", "Conv", "Rewrites", "candidate", "Selected ort-")
        .containsPattern("ort-default +valid .*baseline")
        .containsPattern("ort-tuned +valid")
        .containsPattern("ort-int8-static quantized 11 of 11 layers .* at most 0.0")
        .contains("ort-int8-static: it is lossy, so it is only shown")
        .doesNotContain("ort-fused", "Selected ort-int8")
        .endsWith("Bundle: " + bundle + "\n");
    assertThat(demo.err()).contains("Measuring").doesNotContain("the reference's output", "\r");
    assertThat(bundle.toFile().list())
        .containsOnly("manifest.json", "plan", "report.json", "report.html");
  }

  @Test
  void aBundleRunsInAFreshProcessAtAnotherBatchSize() throws Exception {
    float[] pixels = new float[2 * 3 * 128 * 128];
    Random random = new Random(5);
    for (int i = 0; i < pixels.length; i++) {
      pixels[i] = random.nextFloat();
    }
    Tensor image = Tensor.of(Shape.of(2, 3, 128, 128), pixels);
    Path x = temp.resolve("image.npy");
    Path y = temp.resolve("logits.npz");
    Npy.write(x, image);

    CommandResult run =
        java(temp, Main.class.getName(), "run", bundle, "--input", x, "--output", y);

    assertThat(run.succeeds().out()).contains("logits  float32[2,16]");
    assertThat(run.err()).isEmpty();
    try (Plan reference = Reference.open(DemoModel.create())) {
      Map<String, Tensor> expected = reference.run(Map.of("image", image)).asMap();
      assertThat(Parity.compare(expected, Npz.read(y).asMap(), Precision.FP32).failure()).isEmpty();
    }
  }

  /** ONNX Runtime folds the Pad into the MaxPool, which then ignores the zeros. */
  @Test
  void aBundleIsRightWhereTheBaselineMayNotBe() throws IOException {
    GraphBuilder graph = new GraphBuilder(17);
    String pads = graph.constant(Tensor.ofLongs(Shape.of(6), 0, 0, 1, 0, 0, 1));
    String padded = graph.op("Pad", graph.input("a=b:0/c", 1, 1, 2), pads);
    String pooled = graph.op("MaxPool", Map.of("kernel_shape", Attribute.ints(2)), padded);
    Path file = temp.resolve("pad.onnx");
    Model.of(ShapeInference.infer(graph.build(pooled))).write(file);
    Path x = temp.resolve("pad.npz");
    Path y = temp.resolve("pooled.npy");
    Path out = temp.resolve("pad");
    Npz.write(x, Map.of("a=b:0/c", Tensor.of(Shape.of(1, 1, 2), -1, -2)));

    CommandResult optimized =
        lathe("optimize", file, "--input", x, "--out", out, "--device=cpu", "--budget=0", "--json");
    lathe("run", out, "--input", x, "--output", y).succeeds();

    assertThat(Npy.read(y).toFloats()).containsExactly(0, -1, 0);
    assertThat(out.resolve("report.json")).hasContent(optimized.succeeds().out());
    JsonNode report = new ObjectMapper().readTree(optimized.out());
    assertThat(report.get("baseline").asText()).isEqualTo("ort-default");
    assertThat(report.at("/candidates/0/configuration").toString()).contains("Pad_Fusion");
  }

  @Test
  void rewriteWritesASmallerModel() throws IOException {
    Path out = temp.resolve("rewritten.onnx");
    CommandResult rewrite = lathe("--json", "rewrite", model, "--out", out).succeeds();
    var nodes = Model.read(out).onnx().graph().nodes();
    assertThat(nodes).noneMatch(node -> node.is("BatchNormalization"));
    assertThat(new ObjectMapper().readTree(rewrite.out()).get("nodes_after").asInt())
        .isEqualTo(nodes.size());
    lathe("rewrite", out, "--out", out).fails(2, "would replace the input");
  }

  @Test
  void theExampleRuns() throws Exception {
    Path source = Path.of("..", "examples", "OptimizeAndRun.java");
    assertThat(
            java(
                    temp,
                    "-D" + QuickDecisions.PROPERTY + "=true",
                    source,
                    model,
                    temp.resolve("example"))
                .succeeds()
                .out())
        .contains("ort-default", "logits is float32[1,16]");
  }

  @Test
  void cudaWithoutAGpuExitsWith3() throws Exception {
    Path out = temp.resolve("no-gpu");
    java(temp, Main.class.getName(), "demo", "--device", "cuda", "--out", out)
        .fails(3, "no cuda plan is valid");
    assertThat(out.toFile().list()).containsExactlyInAnyOrder("report.json", "report.html");
  }

  @Test
  void badUsageExitsWith2() {
    lathe().fails(2, "Usage", "optimize");
    lathe("optimise").fails(2, "no command 'optimise'; did you mean optimize?");
    lathe("optimise", "run").fails(2, "no command 'optimise'");
    lathe("frobnicate").fails(2, "no command 'frobnicate'\n");
    lathe("m.onnx").fails(2, "lathe optimize MODEL --out DIR");
    lathe("hub").fails(2, "Usage", "pull");
    lathe("hub", "pul").fails(2, "did you mean pull?", "lathe hub --help");
    lathe("optimize", model, "--output=b").fails(2, "no option --output; did you mean --out?");
    lathe("run", bundle, "--out", "y").fails(2, "no option --out; did you mean --output?");
    optimize("--bugdet", "1s").fails(2, "did you mean --budget?");
    optimize("extra").fails(2, "no use for the argument 'extra'");
    lathe("optimize", model).fails(2, "--out");
    optimize("--device", "tpu").fails(2, "tpu");
    optimize("--budget", "soon").fails(2, "'soon' is not a time");
    optimize("--shape", "1x3").fails(2, "as in input=1x3x224x224");
    optimize("--shape", "image=1", "--shape", "image=2").fails(2, "twice");
    optimize("--shape", "image=1", "--input", "x.npz").fails(2, "not both");
    optimize("--atol", "-1").fails(2, "atol");
    optimize("--mismatch-share", "5").fails(2, "below 1");
  }

  @Test
  void badInputExitsWith2AndWritesNothing() {
    Path wrong = temp.resolve("wrong.npz");
    Npz.write(wrong, Map.of("image", Tensor.of(Shape.of(1), 1)));
    lathe("optimize", temp.resolve("absent.onnx"), "--out", never).fails(2, "absent.onnx");
    optimize("--shape", "input=1x3x128x128").fails(2, "no input 'input'", "image");
    optimize("--input", wrong).fails(2, "the model takes float32[batch,3,128,128]");
    lathe("run", bundle, "--input", wrong, "--output", never).fails(2, "the model takes");
    lathe("run", temp, "--input", wrong, "--output", never).fails(2, "is not a bundle");
    assertThat(never).doesNotExist();
  }

  @Test
  void theOutFolderIsCheckedBeforeAnyWork() throws IOException {
    Path mine = Files.createDirectory(temp.resolve("mine"));
    Files.writeString(mine.resolve("notes.txt"), "keep");
    CommandResult refused = lathe("optimize", model, "--out", mine);
    refused.fails(2, "not empty");
    assertThat(refused.err()).hasLineCount(1);
    assertThat(mine.toFile().list()).containsOnly("notes.txt");
  }

  @Test
  void verboseAddsTheStackTrace() {
    assertThat(optimize("--atol", "-1", "--verbose").err()).contains("\tat io.lathe");
  }

  @Test
  void helpAndVersionGoToStandardOutput() {
    assertThat(lathe("--version").succeeds().out()).startsWith("lathe ");
    assertThat(lathe("optimize", "--help").succeeds().out()).contains("--shape", "--json");
    assertThat(lathe("help").succeeds().out()).contains("Commands:", "To begin:");
    assertThat(lathe("help", "run").succeeds().out()).contains("--output").doesNotContain("begin");
  }

  private static CommandResult optimize(Object... options) {
    Object[] command = {"optimize", model, "--out", never};
    return lathe(Stream.of(command, options).flatMap(Arrays::stream).toArray());
  }
}
