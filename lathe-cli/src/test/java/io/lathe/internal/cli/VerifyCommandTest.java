package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.lathe;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.seed.Fill;
import io.lathe.internal.testing.Bundles;
import io.lathe.internal.testing.QuickDecisions;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Shape;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@QuickDecisions
class VerifyCommandTest {
  private static final Shape IMAGE = Shape.of(2, 16, 12, 12);

  @TempDir Path dir;

  @Test
  void aPlanPassesUntilItsAnswersChange() throws IOException {
    Path bundle = optimize("bundle", 1, "--device", "cpu", "--cache", dir.resolve("cache"));
    assertThat(lathe("verify", bundle).succeeds().out())
        .contains("against its seeded check", "x[2,16,12,12]", "passes its check here.");

    // The check is the same from the cache, and whatever the user's values are.
    Path cached = optimize("cached", 1, "--device", "cpu", "--cache", dir.resolve("cache"));
    assertThat(cached.resolve("report.json")).content().contains("\"cache_hit\" : true");
    assertThat(check(cached)).hasSameTextualContentAs(check(bundle));
    JsonNode other = json(Files.readString(check(optimize("other", 500, "--device", "cpu"))));
    JsonNode first = json(Files.readString(check(bundle)));
    for (String part : new String[] {"/calls/0/inputs", "/calls/0/outputs/0/sketch"}) {
      assertThat(other.requiredAt(part)).isEqualTo(first.requiredAt(part));
    }

    failsOnceWrong(bundle, "cpu");
    Files.writeString(check(bundle), "{");
    lathe("verify", bundle).fails(2, "is damaged");
  }

  @Test
  @Tag("gpu")
  void aCudaPlanIsCheckedOnAnotherGpu() throws IOException {
    assumeTrue(Files.exists(Path.of("/dev/nvidiactl")), "there is no NVIDIA GPU");
    Path bundle = optimize("bundle", 1, "--device", "cuda");
    assertThat(run(bundle).succeeds().err()).doesNotContain("its check");
    Bundles.fromElsewhere(bundle, "cudnn");
    assertThat(run(bundle).succeeds().err()).contains("passes its check here (cudnn was another");
    failsOnceWrong(bundle, "gpu");

    Bundles.asReleased(bundle);
    Files.delete(bundle.resolve("report.json"));
    assertThat(lathe("verify", bundle).succeeds().out()).contains("stored model", "x[2,16,12,12]");
  }

  /** Takes the bundle in LATHE_RELEASED_BUNDLE, or else makes one such as a release made. */
  @Test
  @Tag("gpu")
  void aReleasedCudaBundleAgreesWithItsModel() throws IOException {
    assumeTrue(Files.exists(Path.of("/dev/nvidiactl")), "there is no NVIDIA GPU");
    String named = System.getenv("LATHE_RELEASED_BUNDLE");
    Path bundle = named == null ? optimize("bundle", 1, "--device", "cuda") : Path.of(named);
    if (named == null) {
      Bundles.asReleased(bundle);
    }
    JsonNode result = json(lathe("verify", bundle, "--json").succeeds().out());
    assertThat(result.get("against").asText()).isEqualTo("stored model");
    assertThat(result.get("unchecked")).isEmpty();
    assertThat(result.get("outputs"))
        .hasSameSizeAs(json(Files.readString(bundle.resolve("report.json"))).get("workload"));
  }

  private void failsOnceWrong(Path bundle, String fact) throws IOException {
    // Each ONNX file of the plan becomes that of another model.
    try (Stream<Path> files = Files.list(Bundles.plan(bundle))) {
      for (Path file : files.filter(each -> each.toString().endsWith(".onnx")).toList()) {
        model(1.1).write(file);
        Bundles.relist(bundle, file.getFileName().toString());
      }
    }
    CommandResult failed = lathe("verify", bundle, "--json");
    assertThat(failed.status()).as(failed.err()).isEqualTo(3);
    assertThat(json(failed.out()).get("passed").asBoolean()).isFalse();
    assertThat(json(failed.out()).at("/outputs/0/error").asDouble()).isBetween(0.09, 0.11);
    Bundles.fromElsewhere(bundle, fact);
    run(bundle).fails(3, "fails its check here", fact + " was another");
  }

  private CommandResult run(Path bundle) {
    return lathe("run", bundle, "--input", dir.resolve("x.npz"), "--output", dir.resolve("y.npz"));
  }

  private Path optimize(String name, double scale, Object... options) {
    model(1).write(dir.resolve("model.onnx"));
    Npz.write(
        dir.resolve("x.npz"),
        Map.of("x", Fill.reals(DataType.FLOAT32, IMAGE, i -> scale * Math.cos((double) (i * i)))));
    Stream<Object> usual =
        Stream.of(
            "optimize",
            dir.resolve("model.onnx"),
            "--input",
            dir.resolve("x.npz"),
            "--budget=0s",
            "--min-speedup=100",
            "--in-process",
            "--out",
            dir.resolve(name));
    lathe(Stream.concat(usual, Stream.of(options)).toArray()).succeeds();
    return dir.resolve(name);
  }

  private static Model model(double factor) {
    GraphBuilder graph = new GraphBuilder(17);
    String filter =
        graph.constant(
            Fill.reals(
                DataType.FLOAT32,
                Shape.of(16, 16, 3, 3),
                i -> factor * Math.sin((double) (i * i)) / 12));
    String sums = graph.op("Conv", graph.input("x", IMAGE.toArray()), filter);
    return Model.of(ShapeInference.infer(graph.build(graph.op("Relu", sums))));
  }

  private static Path check(Path bundle) throws IOException {
    return Bundles.plan(bundle).resolve("lathe-check.json");
  }

  private static JsonNode json(String text) throws IOException {
    return new ObjectMapper().readTree(text);
  }
}
