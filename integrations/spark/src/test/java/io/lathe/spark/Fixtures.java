package io.lathe.spark;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import ai.onnx.proto.OnnxMl.ModelProto;
import com.google.protobuf.TextFormat;
import io.lathe.internal.bundle.BundleWriter;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.model.Model;
import io.lathe.plan.Candidate;
import io.lathe.plan.Plan;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.spark.sql.SparkSession;

/** A real bundle, and a session that stays on loopback. */
final class Fixtures {
  static final int WORDS = 4000;
  private static final int WIDTH = 8;

  /** The sum of the words' vectors. ONNX Runtime refuses a word that is not in the table. */
  private static final String BAG =
      """
      ir_version: 10 opset_import { version: 11 }
      graph {
        name: 'bag'
        input { name: 'ids' type { tensor_type { elem_type: 7
          shape { dim { dim_param: 'n' } dim { dim_param: 'length' } } } } }
        initializer { name: 'table' dims: [%d, %d] data_type: 1 }
        node { op_type: 'Gather' input: ['table', 'ids'] output: 'vectors' }
        node { op_type: 'ReduceSum' input: 'vectors' output: 'sum'
          attribute { name: 'axes' type: INTS ints: 1 } attribute { name: 'keepdims' type: INT i: 0 } }
        output { name: 'sum' type { tensor_type { elem_type: 1
          shape { dim { dim_param: 'n' } dim { dim_value: %2$d } } } } }
      }
      """
          .formatted(WORDS, WIDTH);

  private Fixtures() {}

  /** The weights are whole numbers, so that no order of summation can change a result. */
  static Path bag(Path folder, String provider, long seed) throws IOException {
    ModelProto.Builder proto = TextFormat.parse(BAG, ModelProto.class).toBuilder();
    var table = proto.getGraphBuilder().getInitializerBuilder(0);
    new Random(seed).ints(WORDS * WIDTH, -9999, 9999).forEach(table::addFloatData);
    Path file = Files.createDirectories(folder).resolve("bag.onnx");
    Model model = Model.read(Files.write(file, proto.build().toByteArray()));
    Profile none = new Profile("none", List.of());
    Candidate built =
        new ProbeProvider()
            .build(new BuildInputs(model, model, List.of(), none, Duration.ZERO, Progress.NONE));
    built.plan().close();
    BundleWriter.write(folder.resolve("bundle"), provider, model.signature(), built, Map.of());
    return folder.resolve("bundle");
  }

  /** Scores one row of {@link #bag} without Spark. */
  static List<Float> alone(Plan plan, List<Long> ids) {
    long[] values = ids.stream().mapToLong(Long::longValue).toArray();
    try (Tensors out =
        plan.run(Map.of("ids", Tensor.ofLongs(Shape.of(1, values.length), values)))) {
      float[] sum = out.get("sum").toFloats();
      return IntStream.range(0, sum.length).mapToObj(i -> sum[i]).toList();
    }
  }

  static void assumeRequired() {
    assumeTrue(
        String.valueOf(System.getenv("LATHE_REQUIRE")).contains("spark"),
        "Spark is slow to start: set LATHE_REQUIRE=spark");
  }

  static SparkSession.Builder session(String master, Path folder) {
    return SparkSession.builder()
        .master(master)
        .config("spark.ui.enabled", false)
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.sql.warehouse.dir", folder.resolve("warehouse").toString());
  }
}
