package io.lathe.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import ai.onnx.proto.OnnxMl.ModelProto;
import com.google.protobuf.TextFormat;
import io.lathe.internal.graph.Node;
import io.lathe.internal.testing.QuickDecisions;
import io.lathe.model.Model;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A model over 2 GiB goes through each command in a JVM that could not hold a tenth of it. */
@Tag("large")
@QuickDecisions
class LargeModelTest {
  private static final long WIDTH = 4;
  private static final long ROWS = (1L << 31) / (WIDTH * Float.BYTES) + 1000;

  private static final String MODEL =
      """
      ir_version: 10 opset_import { version: 17 }
      graph {
        name: 'lookup'
        input { name: 'ids' type { tensor_type { elem_type: 7 shape { dim { dim_param: 'n' } } } } }
        initializer { name: 'table' dims: [%d, %d] data_type: 1 data_location: EXTERNAL
          external_data { key: 'location' value: 'table.data' } }
        node { op_type: 'Identity' input: 'table' output: 'same' }
        node { op_type: 'Gather' input: ['same', 'ids'] output: 'rows' }
        node { op_type: 'Neg' input: 'rows' output: 'y' }
        output { name: 'y' type { tensor_type { elem_type: 1 } } }
      }
      """
          .formatted(ROWS, WIDTH);

  @TempDir Path folder;

  @Test
  void rewriteOptimizeAndRunLeaveTheWeightsOffTheHeap() throws Exception {
    assumeTrue(
        String.valueOf(System.getenv("LATHE_REQUIRE")).contains("large"),
        "it writes 9 GB: set LATHE_REQUIRE=large");
    Path model = folder.resolve("model.onnx");
    Files.write(model, TextFormat.parse(MODEL, ModelProto.class).toByteArray());
    // The file is a hole, but for one value in its first row and one past 2 GiB.
    try (RandomAccessFile table =
        new RandomAccessFile(folder.resolve("table.data").toFile(), "rw")) {
      table.setLength(ROWS * WIDTH * Float.BYTES);
      table.writeInt(Integer.reverseBytes(Float.floatToIntBits(3)));
      table.seek(table.length() - Float.BYTES);
      table.writeInt(Integer.reverseBytes(Float.floatToIntBits(7)));
    }
    Path inputs = folder.resolve("x.npz");
    Npz.write(inputs, Map.of("ids", Tensor.ofLongs(Shape.of(2), 0, ROWS - 1)));
    Path rewritten = folder.resolve("out/rewritten.onnx");
    Path bundle = folder.resolve("bundle");
    Path outputs = folder.resolve("y.npz");

    lathe("rewrite", model, "--out", rewritten);
    assertThat(Model.read(rewritten).onnx().graph().nodes())
        .extracting(Node::op)
        .containsExactly("Gather", "Neg");
    lathe(
        "optimize",
        rewritten,
        "--input",
        inputs,
        "--device",
        "cpu",
        "--budget",
        "1s",
        "--out",
        bundle);
    assertThat(Files.readString(bundle.resolve("report.json")))
        .doesNotContain("\"failed\"", "OutOfMemory");
    lathe("run", bundle, "--input", inputs, "--output", outputs);

    assertThat(Npz.read(outputs).get("y").toFloats())
        .containsExactly(-3, -0f, -0f, -0f, -0f, -0f, -0f, -7);
  }

  /** The limit on allocations off the heap is the same by default. Only C2 hashes quickly. */
  private void lathe(Object... arguments) throws Exception {
    CommandResult.java(
            folder,
            Stream.concat(
                    Stream.of("-Xmx96m", "-XX:TieredStopAtLevel=4", Main.class.getName()),
                    Stream.of(arguments))
                .toArray())
        .succeeds();
  }
}
