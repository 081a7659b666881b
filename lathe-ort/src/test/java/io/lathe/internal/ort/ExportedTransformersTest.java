package io.lathe.internal.ort;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.pack.PackedModel;
import io.lathe.internal.pack.Packer;
import io.lathe.model.Model;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What real exporters wrote is recognised whole, and gives the same results on padded input. */
@Tag("python")
class ExportedTransformersTest {
  @TempDir Path folder;

  private void fetch(String what) throws IOException, InterruptedException {
    String python = System.getenv("LATHE_PYTHON");
    assumeTrue(python != null && !python.isEmpty(), "LATHE_PYTHON is not set");
    Process process =
        new ProcessBuilder(python, "src/test/python/transformer_files.py", what, folder.toString())
            .redirectErrorStream(true)
            .start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assumeTrue(process.waitFor() != 77, output);
    assertThat(process.exitValue()).as(output).isZero();
  }

  @Test
  void bothExportersFilesAreRecognised() throws Exception {
    fetch("bert-sdpa,vit-eager,gpt2-sdpa,llama-eager");
    for (String exporter : List.of("ts", "dynamo")) {
      check("bert-sdpa", exporter, 2, "*LayerNorm", 2);
      check("vit-eager", exporter, 2, "*LayerNorm", 2);
      check("gpt2-sdpa", exporter, 2, "*LayerNorm", 2);
      check("llama-eager", exporter, 2, "*RmsNorm", 0);
      Stream.of("bert-sdpa", "gpt2-sdpa", "llama-eager")
          .forEach(name -> assertPacks(name, exporter));
    }
  }

  @Test
  @Tag("hub")
  void pretrainedMiniLmOfOpset11IsRecognised() throws Exception {
    fetch("minilm");
    check("minilm", "hub", 6, "*LayerNorm", 6);
  }

  @Test
  @Tag("hub")
  void pretrainedMiniLmIsPacked() throws Exception {
    fetch("minilm");

    assertPacks("minilm", "hub");
  }

  private void assertPacks(String name, String source) {
    OnnxModel model = Model.read(folder.resolve(name + "-" + source + ".onnx")).onnx();
    Map<String, Tensor> call = new HashMap<>(Npz.read(folder.resolve(name + ".npz")).asMap());
    Packer packer = new Packer(Sketch.REWRITER);
    OnnxModel zeroed = packer.paddedRows(model, List.of(call)).zeroedIn(model);
    PackedModel packed = packer.pack(zeroed, List.of(call)).packed().orElseThrow();
    call.computeIfPresent(
        "attention_mask", (_, own) -> packed.mask().ragged(own.dataType(), own.shape()));
    OrtPackedModel standard = OrtPackedModel.of(packed);

    Sketch.assertAgree(
        Sketch.run(standard.onnx(), standard.feeds(call).orElseThrow()), Sketch.run(zeroed, call));
  }

  private void check(String name, String source, int layers, String norm, int gelus) {
    OnnxModel model = Model.read(folder.resolve(name + "-" + source + ".onnx")).onnx();
    Map<String, Tensor> inputs = Npz.read(folder.resolve(name + ".npz")).asMap();
    Recognized found = Recognized.of(model, inputs);
    assertThat(found.all("*Attention")).as(name).hasSize(layers);
    assertThat(found.all(norm)).as(name).hasSize(2 * layers + 1);
    assertThat(found.all("*Gelu")).as(name).hasSize(gelus);
    assertThat(found.all("MatMul").size() + found.all("Gemm").size())
        .as(name)
        .isEqualTo(4 * layers);
    assertThat(
            found.all("*Attention").stream()
                .flatMap(node -> node.inputs().stream().skip(3))
                .distinct())
        .as("%s's masks", name)
        .hasSizeLessThanOrEqualTo(1);
    assertThat(found.ops()).doesNotContain("GatherND", "Softmax", "Sqrt");
    assertWeightsAreShared(model, OrtPlan.shapesOf(inputs));
    assertOpenFormIsAlike(model, inputs, found);
  }

  private static void assertOpenFormIsAlike(
      OnnxModel model, Map<String, Tensor> inputs, Recognized fixed) {
    Generalized open = Generalized.of(model, List.of(OrtPlan.shapesOf(inputs)));
    open.assertAgrees(inputs);
    Recognized found = new Recognized(open.open().fixed(OrtPlan.shapesOf(inputs)).graph());
    for (String op : List.of("*Attention", "*LayerNorm", "*RmsNorm", "*Gelu")) {
      assertThat(outline(found, op)).isEqualTo(outline(fixed, op));
    }
    assertThat(found.ops()).doesNotContain("Shape", "GatherND");
  }

  private static List<String> outline(Recognized found, String op) {
    return found.all(op).stream()
        .map(node -> node.attributes() + " of " + node.inputs().stream().map(found::shape).toList())
        .toList();
  }

  private static void assertWeightsAreShared(OnnxModel model, Map<String, Shape> shapes) {
    OnnxModel general = Transformers.mergeProjections(Sketch.REWRITER.rewrite(model).model());
    Graph fixed = Recognized.specialize(general, shapes).graph();
    // Tables of positions and masks, which have more axes, depend on the shape.
    assertThat(fixed.initializers().values())
        .filteredOn(tensor -> tensor.dataType().isFloat() && tensor.shape().size() > 1)
        .filteredOn(tensor -> tensor.shape().rank() <= 2)
        .isNotEmpty()
        .isSubsetOf(general.graph().initializers().values());
  }
}
