package io.lathe.internal.ort;

import static io.lathe.internal.ort.Sketch.with;
import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.tensor.DataType;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class NormRulesTest {
  private final Spelling w = Spelling.of(17);
  private final Sketch s = w.s();

  @Test
  void everySpellingOfANormBecomesOneNode() {
    for (int seed = 0; seed < 42; seed++) {
      Spelling any = Spelling.seeded(seed);
      Sketch k = any.s();
      long width = any.size() + 2L;
      String x = k.batchInput(any.size(), any.size(), width);
      long axis = any.opset() >= 11 && any.flip() ? -1 : 2;
      boolean layer = any.flip();
      String y = any.overRms(layer ? any.centred(x, axis) : x, axis);
      y =
          any.flip()
              ? y
              : any.either("Mul", y, any.flip() ? k.weights(width) : k.weights(1, 1, width));
      y = layer && any.flip() ? any.either("Add", y, k.weights(width)) : y;
      assertThat(Recognized.of(k, y).ops())
          .as("seed %s", seed)
          .containsExactly(layer ? "*LayerNorm" : "*RmsNorm");
    }
  }

  @Test
  void aScaleAlongAnotherAxisOfTheSameSizeStaysOutside() {
    String y = w.overRms(w.centred(s.input(2, 4, 4), -1), -1);
    y = s.op("Add", s.op("Mul", y, s.weights(4, 1)), s.weights(4, 1));
    assertThat(Recognized.of(s, y).ops()).containsExactly("*LayerNorm", "Mul", "Add");
  }

  @Test
  void aScaleThatAddsAnAxisOrFollowsTheBiasStaysOutside() {
    String wider = s.op("Mul", w.overRms(s.input(3, 4), -1), s.weights(1, 1, 4));
    String shifted = s.op("Add", w.overRms(w.centred(s.input(3, 4), -1), -1), s.weights(4));
    assertThat(Recognized.of(s, wider, s.op("Mul", shifted, s.weights(4))).ops())
        .containsExactly("*RmsNorm", "Mul", "*LayerNorm", "Mul");
  }

  @Test
  void otherAxesAreBroughtToTheEnd() {
    String channels = w.overRms(w.centred(s.input(2, 3, 4, 5), 1), 1);
    String image = w.overRms(w.centred(s.input(2, 3, 4, 5), 3, 2), 2, 3);
    assertThat(Recognized.of(s, channels, image).ops())
        .containsExactly(
            "Transpose", "*LayerNorm", "Transpose", "Reshape", "*LayerNorm", "Reshape");
  }

  @Test
  void aMeanOverAnotherAxisOrOfAnotherValueIsNoLayerNorm() {
    String x = s.input(4, 4);
    String across = w.overRms(w.centred(x, 0), 1);
    String foreign = w.overRms(s.op("Sub", x, w.mean(s.input(4, 4), 1)), 1);
    assertThat(Recognized.of(s, across, foreign).ops())
        .contains("*RmsNorm")
        .doesNotContain("*LayerNorm");
  }

  @Test
  void aMeanThatDropsItsAxisIsNoNorm() {
    String x = s.input(4, 4);
    var dropping = Map.of("axes", Attribute.ints(1), "keepdims", new Attribute.Int(0));
    String mean = s.op("ReduceMean", dropping, s.op("Mul", x, x));
    String y = s.op("Div", x, s.op("Sqrt", s.op("Add", mean, s.scalar(1e-5f))));
    assertThat(Recognized.of(s, y).ops()).doesNotContain("*RmsNorm");
  }

  @Test
  void stepsThatAreOutputsSurvive() {
    String centred = w.centred(s.input(3, 8), -1);
    String plain = w.overRms(centred, -1);
    assertThat(Recognized.of(s, centred, plain, s.op("Mul", plain, s.weights(8))).ops())
        .containsExactly("ReduceMean", "Sub", "*LayerNorm", "Mul");
  }

  @Test
  void halfPrecisionSquaresDoNotOverflowOnceTheCastsAreGone() {
    String x = s.input(Sketch.half(s.uniform(-3000, 3000, 3, 16)));
    String y = w.cast(w.overRms(w.cast(x, DataType.FLOAT32), -1), DataType.FLOAT16);
    y = s.op("Mul", s.constant(Sketch.half(s.uniform(1, 2, 16))), y);
    assertThat(Recognized.of(s, y).ops()).containsExactly("*RmsNorm");
  }

  @Test
  void singleOperatorsAreTakenOver() {
    Sketch k = new Sketch(23, 1);
    String x = k.input(2, 3, 3);
    String last = k.op("LayerNormalization", x, k.input(3), k.weights(3));
    String two = k.op("RMSNormalization", with("axis", 1), x, k.weights(3, 3));
    String broadcast = k.op("LayerNormalization", with("axis", -2), x, k.weights(3, 1));
    assertThat(Recognized.of(k, last, two, broadcast).ops())
        .containsExactly(
            "*LayerNorm", "Reshape", "*RmsNorm", "Reshape", "*LayerNorm", "Reshape", "Mul");
  }

  @Test
  void aNormWhoseStatisticsAreUsedStays() {
    List<String> all = s.op("LayerNormalization", 2, Map.of(), s.input(2, 3), s.weights(3));
    assertThat(Recognized.of(s, all.get(0), all.get(1)).ops())
        .containsExactly("LayerNormalization");
  }

  @Test
  void anEmptyBatchIsStillNormalized() {
    String y = s.op("LayerNormalization", s.input(0, 5, 4), s.weights(4), s.weights(4));
    assertThat(Recognized.of(s, y).ops()).containsExactly("*LayerNorm");
  }

  @Test
  void onnxRuntimesOwnOperatorsAreTakenOver() {
    String x = s.input(2, 3, 8);
    contrib(
        "SkipLayerNormalization",
        List.of("a", "", "", "sum"),
        x,
        s.input(2, 3, 8),
        s.weights(8),
        s.weights(8),
        s.weights(8));
    contrib(
        "SkipSimplifiedLayerNormalization", List.of("b"), "a", "sum", s.weights(8), s.weights(8));
    contrib("BiasGelu", List.of("c"), "b", s.weights(8));
    contrib("FastGelu", List.of("d"), "c");
    OnnxModel plain = s.build(s.op("SimplifiedLayerNormalization", "d", s.weights(8)));
    var opsets = Map.of("", 17, "com.microsoft", 1);
    OnnxModel model = new OnnxModel(plain.irVersion(), opsets, plain.graph(), plain.rest());
    assertThat(Recognized.of(model, s.samples()).ops())
        .filteredOn(op -> !op.equals("Add"))
        .containsExactly("*LayerNorm", "*RmsNorm", "*Gelu", "*Gelu", "*RmsNorm");
  }

  private void contrib(String op, List<String> outputs, String... inputs) {
    s.add(new Node(op, "com.microsoft", op, List.of(inputs), outputs, Map.of()));
  }
}
