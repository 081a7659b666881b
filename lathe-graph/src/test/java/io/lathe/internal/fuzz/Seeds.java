package io.lathe.internal.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;

import ai.onnx.proto.OnnxMl.ModelProto;
import com.google.protobuf.TextFormat;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** Valid inputs, from which changes reach deep into each reader. */
final class Seeds {
  static final String DATA_FILE = "weights";

  private Seeds() {}

  static List<byte[]> of(FuzzTarget target, Path scratch) throws IOException {
    return switch (target) {
      case ONNX -> {
        List<byte[]> models = new ArrayList<>();
        for (String text : resource("models.txt").split("\n\n", -1)) {
          models.add(TextFormat.parse(text, ModelProto.class).toByteArray());
        }
        yield models;
      }
      case GRAPH -> List.of(new byte[] {10, 0, 0, 0, 0, 0, 13, 1});
      case NPY -> arrays();
      case NPZ -> List.of(stored(scratch.resolve("seed.npz")), deflated());
      case MANIFEST -> List.of(resource("manifest.json").getBytes(UTF_8));
    };
  }

  private static List<byte[]> arrays() {
    return List.of(
        array("<f4", "False", "2, 3", 24),
        array(">i8", "True", "2, 1, 2", 32),
        array("<U2", "False", "", 8),
        array("|S3", "True", "2,", 6),
        array(">c8", "False", "0, 4", 0));
  }

  private static byte[] array(String type, String fortran, String shape, int dataBytes) {
    String header =
        "{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n".formatted(type, fortran, shape);
    String file =
        "\u0093NUMPY\1\0" + (char) header.length() + "\0" + header + "\0".repeat(dataBytes);
    return file.getBytes(StandardCharsets.ISO_8859_1);
  }

  private static byte[] stored(Path file) throws IOException {
    Npz.write(file, Map.of("x", Tensor.of(Shape.of(2), 1, 2)));
    return Files.readAllBytes(file);
  }

  private static byte[] deflated() throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ZipOutputStream zip = new ZipOutputStream(bytes)) {
      for (byte[] array : arrays()) {
        ZipEntry entry = new ZipEntry("a" + bytes.size() + ".npy");
        entry.setTimeLocal(LocalDateTime.of(2000, 1, 1, 0, 0));
        zip.putNextEntry(entry);
        zip.write(array);
      }
    }
    return bytes.toByteArray();
  }

  static String resource(String name) throws IOException {
    try (InputStream in = Seeds.class.getResourceAsStream(name)) {
      return new String(in.readAllBytes(), UTF_8).strip();
    }
  }
}
