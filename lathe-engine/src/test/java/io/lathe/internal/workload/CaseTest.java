package io.lathe.internal.workload;

import static io.lathe.tensor.DataType.FLOAT32;
import static io.lathe.tensor.DataType.INT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.Test;

class CaseTest {
  private final GraphBuilder graph = new GraphBuilder(17);
  private final List<String> said = new ArrayList<>();

  @Test
  void openSizesAreAssumedAloudAndValuesAreSeeded() {
    input("image", FLOAT32, "N", "C", "H", "W");
    Tensor image = seeded(Map.of()).sample().get("image");
    assertThat(image.shape()).isEqualTo(Shape.of(1, 3, 224, 224));
    assertThat(said.getFirst()).contains("N=1, C=3, H=224, W=224");
    assertThat(seeded(Map.of()).sample().get("image").toFloats()).isEqualTo(image.toFloats());
    assertThat(second(seeded(Map.of())).get("image").toFloats()).isNotEqualTo(image.toFloats());
  }

  @Test
  void idsFitTheirTableAndMasksFollowTheirShape() {
    String ids = graph.op("Identity", input("ids", INT64, "batch", "seq"));
    graph.op("Gather", graph.constant(Tensor.zeros(FLOAT32, Shape.of(5, 2))), ids);
    input("attention_mask", INT64, "batch", "seq");
    input("position_ids", INT64, "seq");
    Case made = seeded(Map.of("ids", Shape.of(50, 4)));
    assertThat(made.sample().get("ids").toLongs()).containsOnly(0, 1, 2, 3, 4);
    assertThat(made.sample().get("attention_mask").toLongs()).hasSize(200).containsOnly(1);
    assertThat(made.sample().get("position_ids").toLongs()).containsExactly(0, 1, 2, 3);
    assertThat(second(made).get("attention_mask").toLongs()).startsWith(1, 1, 1, 0, 1, 1, 0, 0);
    assertThat(said).noneMatch(line -> line.contains("assumed"));
  }

  @Test
  void aSequenceFitsTheTableOfPositions() {
    String length = graph.op("Size", input("ids", INT64, "batch", "seq"));
    String one = graph.constant(Tensor.ofLongs(Shape.of(), 1));
    String positions = graph.op("Unsqueeze", graph.op("Range", one, length, one), one);
    graph.op("Gather", graph.constant(Tensor.zeros(FLOAT32, Shape.of(77, 2))), positions);
    assertThat(seeded(Map.of()).sample().get("ids").shape()).isEqualTo(Shape.of(1, 77));
    graph.op("Slice", graph.constant(Tensor.zeros(FLOAT32, Shape.of(1, 40, 2))), one, length);
    assertThat(seeded(Map.of()).sample().get("ids").shape()).isEqualTo(Shape.of(1, 40));
  }

  @Test
  void aDecodersMaskCoversItsCacheAndItsNewTokens() {
    input("input_ids", INT64, "batch_size", "sequence_length");
    input("past", FLOAT32, "batch_size", "past_sequence_length");
    input("attention_mask", INT64, "batch_size", "past_sequence_length + 1");
    Map<String, Tensor> made = seeded(Map.of("input_ids", Shape.of(2, 5))).sample();
    assertThat(made.get("past").shape()).isEqualTo(Shape.of(2, 32));
    assertThat(made.get("attention_mask").shape()).isEqualTo(Shape.of(2, 37));
  }

  @Test
  void aMaskWithoutTellingNamesFollowsTheIds() {
    input("a", INT64, "s0", "s1");
    Map<String, Attribute> toFloat = Map.of("to", new Attribute.Int(FLOAT32.onnxCode()));
    String flags = graph.op("Cast", toFloat, input("b", INT64, "s2", "s3"));
    graph.op("Sub", graph.constant(Tensor.of(Shape.of(), 1)), flags);
    Tensor mask = seeded(Map.of("a", Shape.of(3, 7))).sample().get("b");
    assertThat(mask.shape()).isEqualTo(Shape.of(3, 7));
    assertThat(mask.toLongs()).containsOnly(1);
  }

  @Test
  void whatSteersAShapeIsNeitherMadeUpNorChanged() {
    String scales = graph.op("Abs", graph.input("scales", 2));
    graph.op("Resize", graph.input("x", 1, 2), "", scales);
    assertThatThrownBy(() -> seeded(Map.of())).hasMessageContainingAll("'scales'", "Resize");

    Case given =
        given(Map.of("scales", Tensor.of(Shape.of(2), 1, 2), "x", Tensor.of(Shape.of(1, 2), 3, 4)));
    for (var variant : given.variants()) {
      assertThat(variant.get().get("scales").toFloats()).containsExactly(1, 2);
      assertThat(variant.get().get("x").toFloats()).doesNotContain(3, 4);
    }
  }

  @Test
  void anInputWhoseShapeAloneIsReadStillChanges() {
    String x = graph.input("x", 2);
    graph.op("Reshape", x, graph.op("Shape", x));
    assertThat(second(given(Map.of("x", Tensor.of(Shape.of(2), 0, 0)))).get("x").toFloats())
        .doesNotContain(0);
  }

  @Test
  void aDerivedInputDiffersAndKeepsIdsValid() {
    graph.op(
        "Gather", graph.constant(Tensor.zeros(FLOAT32, Shape.of(3))), input("ids", INT64, "n"));
    Random random = new Random(7);
    for (int trial = 0; trial < 300; trial++) {
      long[] ids = random.longs(random.nextInt(1, 9), 0, 3).toArray();
      Case given = given(Map.of("ids", Tensor.ofLongs(Shape.of(ids.length), ids)));
      long[] derived = second(given).get("ids").toLongs();
      assertThat(derived).isNotEqualTo(ids);
      assertThat(Arrays.stream(derived)).allMatch(id -> id >= 0 && id < 3);
    }
  }

  @Test
  void shapesThatDoNotFitAreNamed() {
    graph.input("x", 1, 2);
    graph.input("free", new TensorType(FLOAT32, Optional.empty()));
    Shape any = Shape.of(1);
    assertThatThrownBy(() -> seeded(Map.of())).hasMessageContaining("'free' no rank");
    assertThatThrownBy(() -> seeded(Map.of("y", any)))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("no input 'y'");
    assertThatThrownBy(() -> seeded(Map.of("free", any, "x", any)))
        .hasMessageContaining("float32[1], but the model takes float32[1,2]");
  }

  private String input(String name, DataType type, String... symbols) {
    return graph.input(
        name, TensorType.of(type, Arrays.stream(symbols).<Dim>map(Dim.Symbol::new).toList()));
  }

  private Case seeded(Map<String, Shape> shapes) {
    return Case.resolve(new CaseSpec("c", 1, Map.of(), shapes), Model.of(graph.build()), said::add);
  }

  private Case given(Map<String, Tensor> tensors) {
    return Case.resolve(
        new CaseSpec("c", 1, tensors, Map.of()), Model.of(graph.build()), said::add);
  }

  private static Map<String, Tensor> second(Case made) {
    return made.variants().getFirst().get();
  }
}
