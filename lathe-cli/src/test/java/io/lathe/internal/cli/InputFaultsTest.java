package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.lathe;
import static io.lathe.tensor.DataType.FLOAT32;
import static io.lathe.tensor.DataType.FLOAT64;
import static io.lathe.tensor.DataType.INT32;
import static io.lathe.tensor.DataType.INT64;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;

import ai.onnx.proto.OnnxMl.ModelProto;
import ai.onnx.proto.OnnxMl.TensorProto;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.testing.QuickDecisions;
import io.lathe.model.Model;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Bad and ordinary files, through each command that reads them. */
@QuickDecisions
class InputFaultsTest {
  private static final String POINTER =
      "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 90387606\n";
  private static final Tensor X = Tensor.of(Shape.of(2), 1, 2);
  private static final Tensor IDS = Tensor.ofLongs(Shape.of(2), 2, 0);

  @TempDir static Path temp;
  private static Path model;
  private static Path bundle;
  private static Path never;

  @BeforeAll
  static void optimizeAModel() {
    GraphBuilder graph = new GraphBuilder(17);
    String table = graph.constant(Tensor.of(Shape.of(3), 10, 20, 30));
    String rows = graph.op("Gather", table, graph.input("ids", TensorType.of(INT64, Shape.of(2))));
    model = temp.resolve("model.onnx");
    bundle = temp.resolve("bundle");
    never = temp.resolve("never");
    Model.of(ShapeInference.infer(graph.build(graph.op("Add", rows, graph.input("x", 2)))))
        .write(model);
    lathe("optimize", model, "--out", bundle, "--device=cpu", "--budget=0").succeeds();
  }

  @Test
  void aFileThatIsNoModel() throws IOException {
    byte[] whole = Files.readAllBytes(model);
    Path cut = Files.write(temp.resolve("cut.onnx"), Arrays.copyOf(whole, whole.length / 2));
    modelIsRefused(cut, "truncated");
    modelIsRefused(Files.writeString(temp.resolve("config.json"), "{\"a\": 1}\n"), "text file");
    modelIsRefused(Files.writeString(temp.resolve("lfs.onnx"), POINTER), "git lfs pull");
    modelIsRefused(checkpoint(), "PyTorch checkpoint");
  }

  @Test
  void aCyclicGraph() throws IOException {
    ModelProto.Builder proto = proto();
    String result = proto.getGraph().getOutput(0).getName();
    proto.getGraphBuilder().getNodeBuilder(0).setInput(0, result);
    modelIsRefused(Files.write(temp.resolve("cyclic.onnx"), proto.build().toByteArray()), "cycle");
  }

  @Test
  void externalDataThatIsMissingOrElsewhere() throws IOException {
    Files.write(temp.resolve("weights.bin"), new byte[12]);
    modelIsRefused(withDataIn("weights.bin"), "'weights.bin' is missing");
    modelIsRefused(withDataIn("../weights.bin"), "outside the model's folder");
  }

  @Test
  void aWrongNameTypeOrShape() {
    inputIsRefused(npz(Map.of("x", X, "idx", IDS)), "no input 'idx'");
    inputIsRefused(npz(Map.of("x", X)), "input 'ids' (int64[2]) is missing");
    inputIsRefused(npz(Map.of()), "is missing");
    inputIsRefused(npz(Map.of("x", X, "ids", X)), "'ids' is float32[2], but the model takes int64");
    inputIsRefused(
        npz(Map.of("x", Tensor.zeros(FLOAT32, Shape.of(1, 2)), "ids", IDS)),
        "'x' is float32[1,2], but the model takes float32[2]");
    for (String command : List.of("optimize", "rewrite")) {
      isRefused(lathe(command, model, "--out", never, "--shape", "y=2"), "no input 'y'");
      isRefused(lathe(command, model, "--out", never, "--shape", "x=3"), "takes float32[2]");
    }
  }

  @Test
  void anInputFileThatHoldsNoArrays() throws IOException {
    byte[] whole = Files.readAllBytes(npz(Map.of("x", X, "ids", IDS)));
    Path cut = Files.write(temp.resolve("cut.npz"), Arrays.copyOf(whole, whole.length / 2));
    inputIsRefused(cut, "truncated");
    inputIsRefused(Files.writeString(temp.resolve("lfs.npz"), POINTER), "git lfs pull");
    inputIsRefused(checkpoint(), "PyTorch checkpoint");
  }

  @Test
  void aBundleWhoseModelIsDamaged() throws IOException {
    Path damaged = temp.resolve("damaged");
    try (var files = Files.walk(bundle)) {
      for (Path file : files.toList()) {
        Path copy = Files.copy(file, damaged.resolve(bundle.relativize(file)));
        if (file.toString().endsWith(".onnx")) {
          Files.writeString(copy, POINTER);
        }
      }
    }
    isRefused(run(damaged, npz(Map.of("x", X, "ids", IDS)), never), "model.onnx has 71 bytes");
    isRefused(run(model, npz(Map.of("x", X, "ids", IDS)), never), "is not a bundle");
  }

  @Test
  void numpysDefaultTypesAreConvertedWithANotice() {
    Tensor doubles = Tensor.zeros(FLOAT64, Shape.of(2));
    doubles.data().setAtIndex(JAVA_DOUBLE, 1, 0.5);
    Tensor ints = Tensor.zeros(INT32, Shape.of(2));
    ints.data().setAtIndex(JAVA_INT, 0, 2);
    Path x = npz(Map.of("x", doubles, "ids", ints));
    Path y = temp.resolve("y.npz");
    Path out = temp.resolve("converted");
    for (CommandResult outcome :
        List.of(
            lathe("optimize", model, "--out", out, "--input", x, "--device=cpu", "--budget=0"),
            lathe("rewrite", model, "--out", temp.resolve("converted.onnx"), "--input", x),
            run(out, x, y))) {
      assertThat(outcome.succeeds().err())
          .containsOnlyOnce("'x' was converted from float64 to float32")
          .containsOnlyOnce("'ids' was converted from int32 to int64");
    }
    assertThat(Npz.read(y).asMap().firstEntry().getValue().toFloats()).containsExactly(30, 10.5f);
  }

  private static void modelIsRefused(Path file, String cause) {
    isRefused(lathe("optimize", file, "--out", never), cause);
    isRefused(lathe("rewrite", file, "--out", never), cause);
    isRefused(lathe("rewrite", file, "--out", never, "--precision", "fp16"), cause);
  }

  private static void inputIsRefused(Path file, String cause) {
    isRefused(lathe("optimize", model, "--out", never, "--input", file), cause);
    isRefused(lathe("rewrite", model, "--out", never, "--input", file), cause);
    isRefused(run(bundle, file, never), cause);
  }

  private static void isRefused(CommandResult outcome, String cause) {
    outcome.fails(2, cause);
    assertThat(outcome.err()).hasLineCount(1).startsWith("lathe: ");
    assertThat(never).doesNotExist();
  }

  private static CommandResult run(Path folder, Path input, Path output) {
    return lathe("run", folder, "--input", input, "--output", output);
  }

  private static Path npz(Map<String, Tensor> arrays) {
    Path file = temp.resolve("x.npz");
    Npz.write(file, arrays);
    return file;
  }

  private static Path checkpoint() throws IOException {
    Path file = temp.resolve("saved.pt");
    try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(file))) {
      zip.putNextEntry(new ZipEntry("saved/data.pkl"));
      zip.write(new byte[] {(byte) 0x80, 2, '}', '.'});
    }
    return file;
  }

  private static ModelProto.Builder proto() throws IOException {
    return ModelProto.parseFrom(Files.readAllBytes(model)).toBuilder();
  }

  private static Path withDataIn(String location) throws IOException {
    ModelProto.Builder proto = proto();
    TensorProto.Builder table = proto.getGraphBuilder().getInitializerBuilder(0).clearRawData();
    table.setDataLocation(TensorProto.DataLocation.EXTERNAL);
    table.addExternalDataBuilder().setKey("location").setValue(location);
    Path folder = Files.createDirectories(temp.resolve("external"));
    return Files.write(folder.resolve("model.onnx"), proto.build().toByteArray());
  }
}
