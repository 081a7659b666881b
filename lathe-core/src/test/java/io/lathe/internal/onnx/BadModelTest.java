package io.lathe.internal.onnx;

import static io.lathe.internal.onnx.Protos.PORTS;
import static io.lathe.internal.onnx.Protos.model;
import static io.lathe.internal.onnx.Protos.node;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ai.onnx.proto.OnnxMl.ModelProto;
import io.lathe.error.BadInputException;
import io.lathe.model.Model;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BadModelTest {
  private static final String VALID =
      PORTS
          + """
          initializer { name: 'w' dims: 2 data_type: 7 int64_data: [1, -1] }
          initializer { name: 'b' dims: 1 data_type: 1 raw_data: 'abcd' }
          node { op_type: 'Reshape' input: ['x', 'w'] output: 'a' }
          node { op_type: 'Concat' input: ['a', 'a'] output: 'y'
            attribute { name: 'axis' type: INT i: 1 } }
          """;

  @TempDir Path folder;

  private static void assertRefused(Path file, String cause) {
    assertThatThrownBy(() -> Model.read(file))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll(file.toString(), cause);
  }

  private void assertRefused(ModelProto.Builder model, String cause) {
    assertRefused(Protos.save(folder, model), cause);
  }

  @Test
  void notAFile() {
    assertRefused(folder.resolve("absent.onnx"), "no such file");
    assertRefused(folder, "a folder");
  }

  @Test
  void otherFormats() throws IOException {
    Map<String, String> causes =
        Map.of(
            "", "empty",
            "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "git lfs pull",
            "PK\3\4\0\0\b\b\0\0model/data.pkl", "PyTorch checkpoint",
            "\u0080\2\u008a\nl", "PyTorch checkpoint",
            "H\0\0\0\0\0\0\0{\"weight\":{}}", "safetensors",
            "<!DOCTYPE html><html>", "web page",
            "{\"architectures\": []}", "text file",
            "\0\0\0\0", "not an ONNX model");
    for (Map.Entry<String, String> entry : causes.entrySet()) {
      Path file = Files.writeString(folder.resolve("x"), entry.getKey(), ISO_8859_1);
      assertRefused(file, entry.getValue());
    }
  }

  @Test
  void brokenGraphs() {
    assertRefused(model(PORTS + node("Relu", "a", "y") + node("Neg", "y", "a")), "cycle");
    assertRefused(model(PORTS + node("Relu", "y", "y")), "cycle");
    assertRefused(model(PORTS + node("Relu", "z", "y")), "'z', read by Relu 'Relu_0', is not");
    assertRefused(model(PORTS), "'y', an output of the graph, is not defined");
    assertRefused(model(PORTS + node("Relu", "x", "y").repeat(2)), "'y' is defined twice");
    assertRefused(model(PORTS + node("Relu", "x", "x")), "'x' is defined twice");
    assertRefused(model(PORTS + PORTS), "'x' is defined twice");
  }

  @Test
  void tensorsOfTheWrongLength() {
    String tensor = "initializer { name: 'w' data_type: 1 %s }";
    assertRefused(
        model(tensor.formatted("dims: 2 raw_data: 'abcd'")),
        "tensor 'w': float32[2] takes 8 bytes, not 4");
    assertRefused(
        model(tensor.formatted("dims: 1000000000000 float_data: 1")),
        "takes 1000000000000 values, not 1");
  }

  @Test
  void oldVersions() {
    assertRefused(model(VALID).setIrVersion(2), "IR version is 2");
  }

  @Test
  void pastTheLimits() throws IOException {
    assertRefused(Protos.nested(OnnxFormat.MAX_NESTING + 1), "nested deeper");
    assertRefused(Protos.nested(200), "nested deeper");
    String sparse =
        """
        sparse_initializer { dims: 1000000000000
          values { name: 'w' dims: 0 data_type: 1 } indices { dims: 0 data_type: 7 } }
        """;
    assertRefused(model(sparse), "limit of 64 MiB");
    assertRefused(model(sparse.replace("1000000000000", "20000000")), "limit of 64 MiB");
    Path huge = Protos.save(folder, model(VALID));
    try (RandomAccessFile file = new RandomAccessFile(huge.toFile(), "rw")) {
      file.setLength(1L << 31);
    }
    assertRefused(huge, "external data");
  }

  @Test
  void everyTruncation() throws IOException {
    byte[] bytes = model(VALID).build().toByteArray();
    for (int length = 1; length < bytes.length; length++) {
      assertRefused(Files.write(folder.resolve("x"), Arrays.copyOf(bytes, length)), "truncated");
    }
  }

  @Test
  void randomDamageIsReadOrRefused() throws IOException {
    Random random = new Random(1);
    int refused = 0;
    for (int round = 0; round < 2000; round++) {
      byte[] bytes = model(VALID).build().toByteArray();
      bytes[random.nextInt(bytes.length)] = (byte) random.nextInt(256);
      try {
        OnnxWriter.toBytes(Model.read(Files.write(folder.resolve("x"), bytes)).onnx());
      } catch (BadInputException e) {
        refused++;
      }
    }
    assertThat(refused).isBetween(1, 1999);
  }
}
