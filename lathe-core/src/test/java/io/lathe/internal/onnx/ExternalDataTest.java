package io.lathe.internal.onnx;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ai.onnx.proto.OnnxMl.ModelProto;
import ai.onnx.proto.OnnxMl.TensorProto;
import io.lathe.error.BadInputException;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ExternalDataTest {
  @TempDir Path root;
  private Path folder;

  @BeforeEach
  void writeWeights() throws IOException {
    folder = Files.createDirectory(root.resolve("model"));
    Files.write(folder.resolve("w.bin"), new byte[] {1, 0, 2, 0, 3});
  }

  private static String tensor(String location, long offset) {
    return """
    name: 'w' dims: 2 data_type: 5 data_location: EXTERNAL
    external_data { key: 'location' value: '%s' } external_data { key: 'offset' value: '%s' }
    """
        .formatted(location, offset);
  }

  private Path model(String location, long offset) {
    return Protos.save(folder, Protos.model("initializer { " + tensor(location, offset) + " }"));
  }

  private static Tensor weights(Path model) {
    return OnnxReader.read(model).graph().initializers().values().iterator().next();
  }

  private static void assertRefused(Path model, String cause) {
    assertThatThrownBy(() -> weights(model))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("tensor 'w'", cause);
  }

  @Test
  void isMappedWhereAlignedAndCopiedWhereNot() {
    Tensor aligned = weights(model("w.bin", 0));
    assertThat(aligned.data().isMapped()).isTrue();
    assertThat(aligned.toLongs()).containsExactly(1, 2);
    Tensor shifted = weights(model("./w.bin", 1));
    assertThat(shifted.data().address() % 2).isZero();
    assertThat(shifted.toLongs()).containsExactly(512, 768);
  }

  @Test
  void namesWhatIsWrongWithTheFile() throws IOException {
    assertRefused(model("gone.bin", 0), "'gone.bin' is missing");
    assertRefused(model("w.bin", 2), "truncated");
    assertRefused(model("w.bin", -1), "offset '-1'");
    Files.writeString(folder.resolve("w.bin"), "version https://git-lfs.github.com/spec/v1\n");
    assertRefused(model("w.bin", 0), "git lfs pull");
  }

  @Test
  void staysInTheModelsFolder() throws IOException {
    Path outside = Files.copy(folder.resolve("w.bin"), root.resolve("other.bin"));
    Files.createSymbolicLink(folder.resolve("link"), outside);
    for (String location : new String[] {"../other.bin", outside.toString(), "link"}) {
      assertRefused(model(location, 0), "outside the model's folder");
    }
  }

  @Test
  void readsAHuggingFaceCache() throws IOException {
    Path snapshot = Files.createDirectories(root.resolve("snapshots/abc"));
    Files.createSymbolicLink(snapshot.resolve("m.onnx_data"), folder.resolve("w.bin"));
    Path link = Files.createSymbolicLink(snapshot.resolve("m.onnx"), model("m.onnx_data", 0));
    assertThat(weights(link).toLongs()).containsExactly(1, 2);
  }

  @Test
  void aFunctionTakesItsWeightsAlong() throws IOException {
    String function = "functions { node { attribute { t { " + tensor("w.bin", 0) + " } } } }";
    OnnxModel read = OnnxReader.read(Protos.save(folder, Protos.merge(Protos.model(""), function)));
    ModelProto copy = ModelProto.parseFrom(OnnxWriter.toBytes(read));
    TensorProto tensor = copy.getFunctions(0).getNode(0).getAttribute(0).getT();
    assertThat(tensor.getRawData().toByteArray()).containsExactly(1, 0, 2, 0);
    assertThat(tensor.getExternalDataList()).isEmpty();
  }

  @Test
  void rewritingAModelLeavesTheOldOnesWeights() throws IOException {
    Path file = root.resolve("out/m.onnx");
    OnnxWriter.writeWithExternalData(filledWith(1), file);
    Path old = Files.copy(file, file.resolveSibling("old.onnx"));
    OnnxWriter.writeWithExternalData(filledWith(2), file);
    OnnxWriter.writeWithExternalData(OnnxReader.read(file), file);
    assertThat(weights(old).data().toArray(JAVA_BYTE)).hasSize(2001).containsOnly(1);
    assertThat(OnnxReader.read(file).graph().initializers().values())
        .map(tensor -> tensor.data().isMapped() + " " + tensor.getLong(2000))
        .containsExactly("true 2", "true 3");
    try (Stream<Path> files = Files.list(file.getParent())) {
      assertThat(files).hasSize(4);
    }
  }

  private static OnnxModel filledWith(int value) {
    GraphBuilder graph = new GraphBuilder(17);
    String[] operands = new String[2];
    for (int i = 0; i < operands.length; i++) {
      Tensor tensor = Tensor.zeros(DataType.UINT8, Shape.of(2001));
      tensor.data().fill((byte) (value + i));
      operands[i] = graph.constant(tensor);
    }
    return graph.build(graph.op("Add", operands));
  }

  @Test
  void aModelOver2GibNeedsADataFile() {
    GraphBuilder graph = new GraphBuilder(17);
    Tensor mebibyte = Tensor.zeros(DataType.UINT8, Shape.of(1 << 20));
    for (int i = 0; i < 2047; i++) {
      graph.constant(mebibyte);
    }
    assertThat(OnnxWriter.fitsInOneFile(graph.build())).isTrue();
    graph.constant(mebibyte);
    assertThatThrownBy(() -> OnnxWriter.toBytes(graph.build())).hasMessageContaining("2 GiB");
    OnnxWriter.write(graph.build(), root.resolve("big.onnx"));
    assertThat(OnnxReader.read(root.resolve("big.onnx")).graph().initializers().values())
        .hasSize(2048)
        .allMatch(tensor -> tensor.data().isMapped());
  }
}
