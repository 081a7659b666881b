package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.lathe;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.model.Model;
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
import java.util.Random;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class InspectCommandTest {
  @TempDir static Path folder;
  private static Path model;

  /** A dense layer and an activation, whose input has a name that TensorBoard would misread. */
  static Model model() {
    GraphBuilder graph = new GraphBuilder(17);
    String x =
        graph.input(
            "x:0",
            TensorType.of(DataType.FLOAT32, List.of(new Dim.Symbol("batch"), new Dim.Fixed(8))));
    float[] weights = new float[64];
    Random random = new Random(1);
    for (int i = 0; i < weights.length; i++) {
      weights[i] = random.nextFloat(-1, 1);
    }
    String w = graph.constant(Tensor.of(Shape.of(8, 8), weights));
    graph.add(new Node("/dense/MatMul", "", "MatMul", List.of(x, w), List.of("h"), Map.of()));
    graph.add(new Node("\033[2Jact", "", "Tanh", List.of("h"), List.of("y\033[2J"), Map.of()));
    return Model.of(ShapeInference.infer(graph.build("y\033[2J")));
  }

  @BeforeAll
  static void write() {
    model = folder.resolve("model.onnx");
    model().write(model);
  }

  @Test
  void printsTheSummaryAsTextOrJson() throws IOException {
    assertThat(lathe("inspect", model, "--shape", "x:0=4x8").succeeds().out())
        .contains("ai.onnx 17", "64 (float32)", "544 for x:0[4,8]", "float32[batch,8]")
        .doesNotContain("\033");
    JsonNode json = new ObjectMapper().readTree(lathe("inspect", model, "--json").succeeds().out());
    assertThat(json.at("/operators/0/flops").asLong()).isEqualTo(128);
  }

  @Test
  void readsABundleOfTheFirstRelease() throws Exception {
    Path bundle = Path.of("src/test/resources/io/lathe/internal/cli/first-bundle");
    Path page = folder.resolve("first.html");

    assertThat(lathe("inspect", bundle, "--html", page).succeeds().out())
        .contains("ms a call in its report");
    assertThat(page).content().contains("Time before optimizing", "Error of the outputs");
  }

  @Test
  void coloursAreTheFiguresThatProfileAndNumericsPrinted() throws IOException {
    String times = lathe("profile", model, "--device=cpu", "--json").succeeds().out();
    String errors = lathe("numerics", model, "--modes=fp16", "--json").succeeds().out();
    Path profile = Files.writeString(folder.resolve("profile.json"), times);
    Path numerics = Files.writeString(folder.resolve("numerics.json"), errors);
    Path page = folder.resolve("colours.html");

    lathe("inspect", model, "--html", page, "--profile", profile, "--numerics", numerics)
        .succeeds();

    ObjectMapper json = new ObjectMapper();
    String html = Files.readString(page);
    JsonNode figures =
        json.readTree(html.substring(html.indexOf("{\"facts\""))).at("/stages/0/units/1/figures");
    assertThat(figures.get(2)).isEqualTo(json.readTree(times).at("/nodes/0/ms"));
    JsonNode layer =
        json.readTree(errors)
            .get("layers")
            .valueStream()
            .filter(row -> row.get("mode").asText().equals("fp16"))
            .findFirst()
            .orElseThrow();
    assertThat(-20 * Math.log10(figures.get(3).asDouble()))
        .isCloseTo(layer.get("own_sqnr_db").asDouble(), within(1e-9));
    lathe("inspect", model, "--html", page, "--profile", numerics).fails(2, "lathe profile --json");
  }

  @Test
  void misuseIsNamed() {
    lathe("inspect", folder).fails(2, "is not a bundle");
    lathe("inspect", model, "--shape", "image=1").fails(2, "no input 'image'");
    lathe("inspect", model, "--profile", model).fails(2, "give --html");
    lathe("inspect", model, "--html", model).fails(2, "must end in .html");
    lathe("inspect", model, "--original", model).fails(2, "only a bundle");
    for (String command : List.of("tune", "numerics", "bench")) {
      lathe(command, model, "--tensorboard", model.resolve("logs")).fails(2, "is not a folder");
    }
    lathe("optimize", model, "--out", folder.resolve("b"), "--tensorboard", model)
        .fails(2, "is not a folder");
  }
}
