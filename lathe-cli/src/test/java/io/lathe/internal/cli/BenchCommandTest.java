package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.lathe;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lathe.bundle.Bundle;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.testing.QuickDecisions;
import io.lathe.model.Model;
import io.lathe.monitor.Monitor;
import io.lathe.monitor.Snapshot;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@QuickDecisions
class BenchCommandTest {
  @TempDir static Path temp;
  private static Path model;
  private static Path bundle;

  /** The table has two rows, as that of token types does, so careless made-up ids would fail. */
  @BeforeAll
  static void optimizeALookUp() throws IOException {
    GraphBuilder graph = new GraphBuilder(17);
    List<Dim> dims = List.of(new Dim.Symbol("batch"), new Dim.Symbol("sequence"));
    String ids = graph.input("ids", TensorType.of(DataType.INT64, dims));
    String rows = graph.op("Gather", graph.constant(Tensor.of(Shape.of(2, 2), 1, 2, 3, 4)), ids);
    model = temp.resolve("model.onnx");
    Model.of(ShapeInference.infer(graph.build(graph.op("Tanh", rows)))).write(model);
    bundle = temp.resolve("bundle");
    Path workload =
        Files.writeString(
            temp.resolve("w.yaml"),
            """
            cases:
              - {name: b1, weight: 80, shapes: {ids: [1, 16]}}
              - {name: b8, weight: 20, shapes: {ids: [8, 16]}}
            """);
    lathe(
            "optimize",
            model,
            "--workload=" + workload,
            "--out=" + bundle,
            "--device=cpu",
            "--budget=0",
            "--in-process")
        .succeeds();
  }

  private static CommandResult bench(Object... args) {
    return lathe(
        Stream.concat(Stream.of("bench", "--warmup=1", "--iterations=3"), Stream.of(args))
            .toArray());
  }

  private static JsonNode json(CommandResult outcome) throws IOException {
    return new ObjectMapper().readTree(outcome.succeeds().out());
  }

  @Test
  void sweepsAModel() throws IOException {
    JsonNode result =
        json(
            bench(
                model,
                "--device=cpu",
                "--batch=4,1",
                "--axis=sequence=5",
                "--callers=1,2",
                "--json"));
    assertThat(result.get("provider").asText()).isEqualTo("ort-default");
    JsonNode rows = result.get("rows");
    assertThat(rows.findValuesAsText("ids")).containsExactly("[1,5]", "[1,5]", "[4,5]", "[4,5]");
    assertThat(rows.findValuesAsText("calls")).containsExactly("3", "6", "3", "6");
    assertThat(result.get("best")).hasSize(2);
  }

  @Test
  void aBundleIsTimedOnWhatItWasTunedFor() throws IOException {
    JsonNode rows = json(bench(bundle, "--json")).get("rows");
    assertThat(rows.findValuesAsText("name")).containsExactly("b1", "b8");
    assertThat(json(bench(bundle, "--batch=2,3", "--json")).get("rows").findValuesAsText("ids"))
        .containsExactly("[2,16]", "[3,16]");
  }

  @Test
  void anInputNamedAgainIsAnotherCase() {
    Path plot = temp.resolve("plot.html");
    assertThat(bench(bundle, "--shape=ids=1x4", "--shape=ids=2x9", "--plot", plot).succeeds().out())
        .contains("[1,4]", "[2,9]", "items/s", "Plot: " + plot)
        .doesNotContain("GPU");
    assertThat(plot).content().contains("ids[2,9]");
  }

  @Test
  void aLimitThatNoRowMeetsIsStatusThreeAfterTheFigures() {
    CommandResult outcome = bench(bundle, "--max-p99=0.001us");
    assertThat(outcome.status()).as(outcome.err()).isEqualTo(3);
    assertThat(outcome.out()).contains("none, as the lowest p99 is");
  }

  @Test
  void watchShowsTheBundlesCasesBesideWhatTheyWereTunedFor() throws IOException {
    JsonNode frame = json(lathe("bench", bundle, "--watch", "--time=100ms", "--json"));
    assertThat(frame.get("traffic").findValuesAsText("planned_as")).containsExactly("b1", "b8");
    assertThat(frame.get("traffic").findValuesAsText("tuned_share")).containsExactly("0.8", "0.2");
    assertThat(frame.at("/traffic/0/tuned_p50_ms").asDouble()).isPositive();
    assertThat(frame.get("unplanned_calls").asLong()).isZero();
    assertThat(lathe("bench", model, "--device=cpu", "--watch", "--time=50ms").succeeds().out())
        .contains("ort-default", "Drift: not judged, as that needs a bundle")
        .doesNotContain("\033");
    bench(bundle, "--watch").fails(2, "--warmup does not go with --watch");
    lathe("bench", bundle, "--watch", "--callers=1,2").fails(2, "one number of callers");
  }

  @Test
  void aBundleOfTheFirstVersionIsSweptAndMonitored() throws Exception {
    Path old = Path.of(BenchCommandTest.class.getResource("first-bundle").toURI());
    assertThat(json(bench(old, "--json")).at("/rows/0/shapes/x").asText()).isEqualTo("[4]");
    bench(old, "--batch=2").fails(2, "no open batch axis");
    Monitor monitor = Monitor.builder(Bundle.open(old)).tunedFor(old).build();
    try (Plan plan = monitor.plan()) {
      plan.run(Map.of("x", Tensor.of(Shape.of(4), 1, 2, 3, 4))).close();
    }
    Snapshot.Traffic only = monitor.snapshot().traffic().getFirst();
    assertThat(only.plannedAs()).isEqualTo("default");
    assertThat(only.calls()).isEqualTo(1);
    assertThat(only.tunedMedianMs()).isPositive();
  }

  @Test
  void badInputIsNamed() {
    bench(bundle, "--batch=0").fails(2, "batch sizes must be 1 or more");
    bench(bundle, "--callers=0").fails(2, "callers must be from 1");
    bench(bundle, "--time=1s").fails(2, "--iterations or --time");
    bench(bundle, "--axis=seq=4").fails(2, "no input has an axis named 'seq'", "sequence");
    bench(bundle, "--axis=sequence").fails(2, "--axis takes");
    bench(bundle, "--device=cpu").fails(2, "only for a model");
    bench(bundle, "--plot=x.gif").fails(2, ".html or .png");
    bench(bundle, "--shape=x=1").fails(2, "no input 'x'");
    bench(model, "--provider=fast").fails(2, "no provider 'fast'", "ort-default");
    bench(temp).fails(2, "is not a bundle");
    bench(temp.resolve("absent.onnx")).fails(2, "absent.onnx");
  }
}
