package io.lathe.internal.mobile;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lathe.Workload;
import io.lathe.error.BadInputException;
import io.lathe.error.NoPlanException;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.testing.Python;
import io.lathe.internal.util.Json;
import io.lathe.mobile.Exported;
import io.lathe.mobile.MobileExport;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MobileExportTest {
  @TempDir Path temp;

  private final Models m = new Models(1);

  /** A small classifier as it leaves training, with an open batch. */
  private Model classifier() {
    List<Dim> dims =
        List.of(new Dim.Symbol("n"), new Dim.Fixed(16), new Dim.Fixed(6), new Dim.Fixed(6));
    String x = m.graph.input("x", TensorType.of(DataType.FLOAT32, dims));
    float[] ones = new float[32];
    Arrays.fill(ones, 1);
    String one = m.graph.constant(Tensor.of(Shape.of(32), ones));
    x = m.op("Conv", x, m.weight(32, 16, 3, 3));
    x = m.op("Relu", m.op("BatchNormalization", x, one, m.weight(32), m.weight(32), one));
    x = m.op("Relu", m.op("Conv", x, m.weight(32, 32, 3, 3), m.weight(32)));
    x = m.op("Dropout", m.op("Flatten", m.op("GlobalAveragePool", x)));
    return m.model(m.op("Add", m.op("MatMul", x, m.weight(32, 12)), m.weight(12)));
  }

  private List<Map<String, Tensor>> images(int count) {
    return Stream.generate(() -> Map.of("x", m.noise(1, 1, 16, 6, 6))).limit(count).toList();
  }

  private static JsonNode report(Exported done) throws IOException {
    return new ObjectMapper().readTree(done.report().toFile());
  }

  private static List<String> operators(Exported done) {
    return Model.read(done.onnx()).onnx().graph().nodes().stream().map(Node::op).toList();
  }

  @Test
  void normsAreFoldedDropoutGoesAndTheOrtFileIsFused() throws IOException {
    Model model = classifier();
    Exported done = MobileExport.of(model).writeTo(temp.resolve("out é"));
    assertThat(operators(done))
        .containsExactly("Conv", "Relu", "Conv", "Relu", "GlobalAveragePool", "Flatten", "Gemm");
    assertThat(Model.read(done.onnx()).signature()).isEqualTo(model.signature());
    assertThat(Files.readString(done.requiredOperators()))
        .contains("com.microsoft;1;FusedConv\n")
        .doesNotContain("Relu", "nchwc");
    assertThat(done.relativeL2().orElseThrow()).isBetween(1e-9, 1e-5);
    assertThat(done.unsupported().get("NNAPI")).hasSize(7).containsValue("shape not fixed");
    assertThat(done.summary()).contains("--fix-shapes");
    assertThat(MobileExport.of(model).fixShapes().writeTo(temp).unsupported().get("NNAPI"))
        .isEmpty();
  }

  @Test
  void narrowPrecisionsShrinkBothFiles() throws IOException {
    Model model = classifier();
    Exported half = MobileExport.of(model).fp16().writeTo(temp.resolve("half"));
    Exported bytes = MobileExport.of(model).int8().calibration(images(8)).writeTo(temp);
    assertThat(Files.size(half.onnx())).isLessThan(half.originalBytes() * 55 / 100);
    assertThat(Files.size(half.ort())).isLessThan(half.originalBytes() * 70 / 100);
    assertThat(Files.size(bytes.onnx())).isLessThan(half.originalBytes() * 35 / 100);
    assertThat(Files.size(bytes.ort())).isLessThan(half.originalBytes() * 50 / 100);
    assertThat(operators(bytes)).as("saturation clamps").doesNotContain("Relu");
    assertThat(half.relativeL2().orElseThrow()).isBetween(1e-5, 1e-2);
    assertThat(bytes.relativeL2().orElseThrow()).isBetween(1e-3, 1e-1);
    assertThat(report(bytes).at("/int8/calibration_samples").asInt()).isEqualTo(6);
    assertThat(report(bytes).at("/check/inputs").asInt()).as("the other two").isEqualTo(2);
  }

  @Test
  void signedActivationsChangeNoValueAndSuitXnnpack() throws IOException {
    MobileExport export = MobileExport.of(classifier()).int8().calibration(images(8));
    Exported unsigned = export.writeTo(temp.resolve("unsigned"));
    Exported signed = export.signedActivations().writeTo(temp.resolve("signed"));
    assertThat(report(signed).at("/files/0/relative_l2"))
        .isEqualTo(report(unsigned).at("/files/0/relative_l2"));
    assertThat(report(unsigned).at("/coverage/0/supported_products").asInt()).isZero();
    assertThat(report(signed).at("/coverage/0/supported_products").asInt()).isEqualTo(2);
  }

  @Test
  void aClampStaysUnlessSaturationDoesItsWork() {
    String x = m.graph.input("x", 4);
    String zero = m.graph.constant(Tensor.zeros(DataType.UINT8, Shape.of()));
    String low = m.graph.constant(Tensor.of(Shape.of(), 0));
    String scale = m.graph.constant(Tensor.of(Shape.of(), 6f / 255));
    String[] outputs =
        Stream.of(6f, 5.9f)
            .map(high -> m.op("Clip", x, low, m.graph.constant(Tensor.of(Shape.of(), high))))
            .map(clipped -> m.op("QuantizeLinear", clipped, scale, zero))
            .toArray(String[]::new);
    assertThat(RemoveSaturatedClamp.from(m.model(outputs).onnx()).graph().nodes())
        .map(Node::name)
        .containsExactly("QuantizeLinear_1", "Clip_2", "QuantizeLinear_3");
  }

  /** Two layers that pruning hardly changes, around one whose weights are all of a size. */
  private Model oneLayerIsDense() {
    String x = m.graph.input("x", 4, 32);
    for (int layer = 0; layer < 3; layer++) {
      float[] weights = m.noise(1, 32, 32).toFloats();
      for (int i = 0; i < weights.length; i++) {
        weights[i] = layer == 1 ? Math.signum(weights[i]) : weights[i] * (i / 32 % 2 + 0.01f);
      }
      x = m.op("MatMul", x, m.graph.constant(Tensor.of(Shape.of(32, 32), weights)));
    }
    return m.model(x);
  }

  @Test
  void pruningSparesTheSensitiveLayerAndSurvivesQuantization() throws IOException {
    MobileExport export = MobileExport.of(oneLayerIsDense()).pruneTwoOfFour().int8Weights();
    Exported done = export.writeTo(temp);
    assertThat(done.keptDense()).containsExactly("MatMul_1");
    assertThat(done.summary()).contains("Kept 1 layer dense", "MatMul_1");
    assertThat(report(done).at("/pruning/zeros").asDouble()).isEqualTo(1.0 / 3);
    assertThat(
            Model.read(done.onnx()).onnx().graph().initializers().values().stream()
                .filter(tensor -> tensor.shape().rank() == 2)
                .map(tensor -> Arrays.stream(tensor.toLongs()).filter(w -> w == 0).count() >= 512))
        .containsExactly(true, false, true);

    Exported forced = export.maxError(5).writeTo(temp);
    assertThat(forced.keptDense()).isEmpty();
    assertThat(forced.relativeL2().orElseThrow()).isGreaterThan(0.3);
  }

  @Test
  void prunedFilesZipSmaller() throws IOException {
    JsonNode report = report(MobileExport.of(classifier()).prune(0.7).maxError(5).writeTo(temp));
    assertThat(report.at("/files/1/zipped_bytes").asDouble())
        .isLessThan(0.5 * report.at("/steps/0/zipped_bytes").asDouble());
  }

  @Test
  void fp16IsRescuedWithAndWithoutPruning() {
    String offset = m.graph.constant(Tensor.of(Shape.of(), 250));
    String x = m.op("Tanh", m.op("MatMul", m.graph.input("x", 8, 8), m.weight(8, 8)));
    MobileExport export =
        MobileExport.of(m.model(m.op("Sub", m.op("Add", x, offset), offset))).fp16();
    assertThat(export.writeTo(temp).keptInFp32()).contains("Add_2");
    assertThat(export.prune(0.05).writeTo(temp).keptInFp32()).contains("Add_2");
  }

  @Test
  void aResultThatFailsLeavesTheEarlierExportWhole() throws IOException {
    Model model = classifier();
    Exported earlier = MobileExport.of(model).writeTo(temp);
    byte[] before = Files.readAllBytes(earlier.ort());
    for (MobileExport export :
        List.of(MobileExport.of(model).prune(0.5), MobileExport.of(model).int8Weights())) {
      assertThatThrownBy(() -> export.maxError(1e-4).writeTo(temp))
          .isInstanceOf(NoPlanException.class)
          .hasMessageContainingAll("nothing was written", "--max-error");
    }
    assertThat(earlier.ort()).hasBinaryContent(before);
    assertThat(temp.toFile().list()).containsExactlyInAnyOrderElementsOf(ExportFolder.FILES);
  }

  @Test
  void nothingOfTheUsersIsReplaced() {
    Model model = classifier();
    Exported done = MobileExport.of(model).writeTo(temp.resolve("out"));
    refused(MobileExport.of(Model.read(done.onnx())), temp.resolve("out"), "replace the input");
    model.write(temp.resolve("model.onnx"));
    refused(MobileExport.of(model), temp, "not from an earlier export");
    refused(MobileExport.of(model), temp.resolve("model.onnx"), "not a folder");
  }

  @Test
  void optionsThatCannotWorkAreRefused() {
    Model model = classifier();
    refused(MobileExport.of(model).int8(), temp, "needs real inputs");
    refused(MobileExport.of(model).int8().calibration(images(1)), temp, "two different samples");
    refused(MobileExport.of(model).signedActivations(), temp, "go with the precision int8");
    refused(MobileExport.of(model).fp16().maxError(1), temp, "use --rel-l2");
    Workload pairs = Workload.of(Map.of("x", m.noise(1, 2, 16, 6, 6)));
    refused(
        MobileExport.of(model).workload(pairs).calibration(images(1)).fixShapes(), temp, "both");
    Models bare = new Models(1);
    Model relu = bare.model(bare.op("Relu", bare.graph.input("x", 4)));
    refused(MobileExport.of(relu).prune(0.5), temp, "no layer to prune");
    refused(MobileExport.of(relu).int8Dynamic(), temp, "no layer with constant float32 weights");
    assertThat(temp).isEmptyDirectory();
  }

  private static void refused(MobileExport export, Path folder, String message) {
    assertThatThrownBy(() -> export.writeTo(folder))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining(message);
  }

  /** Its Sin and Cos are in the bodies of an If, and nowhere else. */
  private static Model branching() {
    Models b = new Models(2);
    String x = b.graph.input("x", 1, 16, 6, 6);
    String mean = b.graph.op("ReduceMean", Map.of("keepdims", new Attribute.Int(0)), x);
    String flag = b.op("Greater", mean, b.graph.constant(Tensor.of(Shape.of(), 0)));
    Map<String, Attribute> bodies =
        Map.of("then_branch", body("Sin", x), "else_branch", body("Cos", x));
    return b.model(b.graph.op("If", bodies, flag));
  }

  private static Attribute body(String op, String operand) {
    Node node = new Node(op, "", op, List.of(operand), List.of(op), Map.of());
    var types = Map.of(op, new TensorType(DataType.FLOAT32, Optional.empty()));
    return new Attribute.Subgraph(
        new Graph(op, List.of(), List.of(op), List.of(node), Map.of(), types, Map.of()));
  }

  @Test
  @Tag("python")
  void pythonsOnnxRuntimeLoadsTheFilesAndFindsTheSameOperators() throws Exception {
    Model classifier = classifier();
    List<Map<String, Tensor>> images = images(8);
    Map<String, UnaryOperator<MobileExport>> exports =
        Map.of(
            "fp32",
            MobileExport::fixShapes,
            "fp16",
            MobileExport::fp16,
            "int8",
            export -> export.int8().calibration(images),
            "signed",
            export -> export.int8().calibration(images).signedActivations(),
            "dynamic",
            MobileExport::int8Dynamic,
            "pruned",
            export -> export.int8Weights().prune(0.1),
            "runtime",
            MobileExport::runtimeStyle,
            "branching",
            export -> export);
    exports.forEach(
        (name, options) -> {
          Model model = name.equals("branching") ? branching() : classifier;
          model.write(temp.resolve(name + ".onnx"));
          Npz.write(temp.resolve(name + ".npz"), images.getFirst());
          options
              .apply(MobileExport.of(model).workload(Workload.of(images.getFirst())))
              .writeTo(temp.resolve(name));
        });
    assertThat(temp.resolve("branching").resolve(ExportFolder.OPERATORS)).content().contains("Cos");
    Map<String, Object> operators = new HashMap<>();
    MobileAccelerator.ALL.forEach(each -> operators.put(each.name, each.operators()));
    Files.writeString(temp.resolve("operators.json"), Json.write(operators));
    assertThat(Python.run("export_cases.py", "check", temp))
        .contains(exports.keySet().stream().map(name -> "checked " + name).toList());
  }
}
