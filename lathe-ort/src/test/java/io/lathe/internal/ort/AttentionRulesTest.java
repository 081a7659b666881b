package io.lathe.internal.ort;

import static io.lathe.internal.ort.Sketch.with;
import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AttentionRulesTest {
  private static final double LOWEST = -Float.MAX_VALUE;
  private static final double INFINITE = Double.NEGATIVE_INFINITY;

  private final Spelling w = Spelling.of(23);
  private final Sketch s = w.s();

  /** Every size is 4, so that no mistaken axis is caught by the shapes alone. */
  private String scores() {
    return s.op("MatMul", s.input(4, 4, 4, 4), w.transpose(s.input(4, 4, 4, 4), 0, 1, 3, 2));
  }

  private String weigh(String weights) {
    return s.op("MatMul", weights, s.input(4, 4, 4, 4));
  }

  private String attend(String bias) {
    return weigh(w.softmax(s.op("Add", scores(), bias), 4));
  }

  /** Sequence b has b keys of padding, on the left, and one more. */
  private String padding() {
    return s.input(Spelling.bools(i -> i % 4 > i / 4, 4, 1, 1, 4));
  }

  @Test
  void everySpellingOfAttentionBecomesOneNode() {
    for (int seed = 0; seed < Integer.getInteger("lathe.graphs", 100); seed++) {
      Spelling any = Spelling.seeded(seed);
      Recognized found = Recognized.of(any.s(), anyAttention(any));
      assertThat(found.ops())
          .as("seed %s", seed)
          .containsOnlyOnce("*Attention")
          .doesNotContain("Softmax", "MatMul");
    }
  }

  private static String anyAttention(Spelling w) {
    Sketch s = w.s();
    long b = w.size();
    long h = w.size();
    long queries = w.size();
    long keys = w.size();
    long d = w.size();
    long keyHeads = w.flip() ? h : 1;
    boolean flat = keyHeads == h && w.flip();
    String q = s.input(b, queries, h * d);
    q = w.transpose(w.reshape(w.flip() ? w.scaled(q, 0.7) : q, b, queries, h, d), 0, 2, 1, 3);
    String k = s.input(b, keyHeads, keys, d);
    k = w.flip() ? w.scaled(k, 1.7) : k;
    String v = s.input(b, keyHeads, keys, d + 1);
    if (flat) {
      q = w.reshape(q, b * h, queries, d);
      v = w.reshape(v, b * h, keys, d + 1);
    }
    if (flat || w.flip()) {
      k = w.transpose(w.reshape(k, -1, keys, d), 0, 2, 1);
      k = flat ? k : w.reshape(k, b, keyHeads, d, keys);
    } else {
      k = w.transpose(k, 0, 1, 3, 2);
    }
    String scores = s.op("MatMul", q, k);
    scores = flat ? w.reshape(scores, b, h, queries, keys) : scores;
    boolean guard = w.flip();
    for (int step = s.random.nextInt(4); step > 0; step--) {
      // Without the guard, −∞ could hide a whole row, whose NaN need not be reproduced.
      double fill = guard && w.flip() ? INFINITE : -1e30;
      long rows = w.flip() ? queries : 1;
      String keep =
          w.flip()
              ? w.triangle(queries, keys, s.random.nextInt(2))
              : s.input(Spelling.bools(_ -> w.flip(), w.flip() ? b : 1, 1, rows, keys));
      scores =
          switch (s.random.nextInt(6)) {
            case 0 -> w.scaled(scores, 0.6);
            case 1 -> w.either("Add", scores, s.input(h, rows, keys));
            case 2 -> w.either("Add", scores, w.bias(keep, fill));
            case 3 -> s.op("Where", keep, scores, w.number(fill));
            case 4 -> s.op("Where", s.op("Not", keep), w.number(fill), scores);
            default -> w.either("Max", scores, w.number(-1e30));
          };
    }
    String weights =
        w.softmax(flat ? w.reshape(scores, b * h, queries, keys) : scores, flat ? 3 : 4);
    return s.op("MatMul", guard ? w.guarded(weights) : weights, v);
  }

  @Test
  void aRowThatAFiniteMaskHidesWhollyIsAMeanOfTheValues() {
    Node node = Recognized.of(s, attend(w.bias(padding(), LOWEST))).only("*Attention");
    assertThat(node.intAttribute("zero_masked_rows", -1)).isZero();
  }

  @ParameterizedTest
  @ValueSource(doubles = {LOWEST, INFINITE})
  void aTriangleAloneIsCausal(double fill) {
    Node node = Recognized.of(s, attend(w.bias(w.triangle(4, 4, 0), fill))).only("*Attention");
    assertThat(node.intAttribute("causal", 0)).isOne();
    assertThat(node.inputs()).hasSize(3);
  }

  @Test
  void aShiftedOrFeebleTriangleIsNotCausal() {
    String shifted = attend(w.bias(w.triangle(4, 4, 1), INFINITE));
    String feeble = attend(w.bias(w.triangle(4, 4, 0), -5));
    assertThat(Recognized.of(s, shifted, feeble).all("*Attention"))
        .extracting(node -> node.intAttribute("causal", -1))
        .containsExactly(0L, 0L);
  }

  @ParameterizedTest
  @ValueSource(doubles = {LOWEST, INFINITE})
  void besidePaddingOnlyAnInfiniteTriangleIsCausal(double fill) {
    String triangle = w.triangle(4, 4, 0);
    String both = s.op("Add", scores(), w.bias(s.op("And", triangle, padding()), fill));
    String each =
        s.op("Add", s.op("Where", triangle, scores(), w.number(fill)), w.bias(padding(), fill));
    Recognized found =
        Recognized.of(
            s, weigh(w.guarded(w.softmax(both, 4))), weigh(w.guarded(w.softmax(each, 4))));
    assertThat(found.all("*Attention"))
        .hasSize(2)
        .allSatisfy(
            node -> {
              assertThat(node.intAttribute("causal", -1)).isEqualTo(fill == INFINITE ? 1 : 0);
              assertThat(found.shape(node.input(3)))
                  .isEqualTo(Shape.of(4, 1, fill == INFINITE ? 1 : 4, 4));
            });
  }

  @Test
  void aFillThatScoresCouldOutweighIsNoMask() {
    String filled = s.op("Where", padding(), scores(), w.number(-1e4));
    assertThat(Recognized.of(s, weigh(w.softmax(filled, 4))).ops()).doesNotContain("*Attention");
  }

  @Test
  void layersShareOneMaskOfOneRowForEachSequence() {
    String keep = s.op("Expand", padding(), s.longs(4, 4, 4, 4));
    String[] layers = new String[3];
    Arrays.setAll(
        layers, _ -> weigh(w.softmax(s.op("Where", keep, scores(), w.number(LOWEST)), 4)));
    Recognized found = Recognized.of(s, layers);
    assertThat(found.ops()).containsExactly("Where", "*Attention", "*Attention", "*Attention");
    assertThat(found.shape(found.only("Where").output())).isEqualTo(Shape.of(4, 1, 1, 4));
  }

  @Test
  void scoresOrWeightsThatAreAlsoReadPreventIt() {
    String scores = scores();
    String weights = w.softmax(scores(), 4);
    String unguarded = w.softmax(scores(), 4);
    Recognized found =
        Recognized.of(
            s,
            scores,
            weigh(w.softmax(scores, 4)),
            weights,
            weigh(weights),
            unguarded,
            weigh(w.guarded(unguarded)));
    assertThat(found.ops()).doesNotContain("*Attention");
  }

  @ParameterizedTest
  @CsvSource({"11, 1", "11, 2", "13, 2"})
  void aSoftmaxOverOtherAxesIsNoAttention(int opset, int axis) {
    Sketch k = new Sketch(opset, 1);
    String scores = k.op("MatMul", k.input(4, 4, 4, 4), k.input(4, 4, 4, 4));
    String weights = k.op("Softmax", axis == 1 ? Map.of() : with("axis", axis), scores);
    assertThat(Recognized.of(k, k.op("MatMul", weights, k.input(4, 4, 4, 4))).ops())
        .doesNotContain("*Attention");
  }

  @Test
  void aScalePerHeadOrAMaskThatEnlargesTheScoresIsNoAttention() {
    String perHead = weigh(w.softmax(s.op("Mul", scores(), s.positive(4, 1, 1)), 4));
    String enlarged = weigh(w.softmax(s.op("Add", scores(), s.input(2, 1, 1, 1, 4)), 5));
    assertThat(Recognized.of(s, perHead, enlarged).ops()).doesNotContain("*Attention");
  }

  @Test
  void aSoftmaxBetweenTwoLayersIsNoAttention() {
    String weights = w.softmax(s.op("MatMul", s.input(2, 3, 8), s.weights(8, 5)), 3);
    assertThat(Recognized.of(s, s.op("MatMul", weights, s.weights(5, 8))).ops())
        .doesNotContain("*Attention");
  }

  @Test
  void stacksOfOtherRanksAreRegrouped() {
    String windows = s.op("MatMul", s.input(2, 3, 2, 4, 5), s.input(2, 3, 2, 5, 4));
    windows = w.softmax(s.op("Add", windows, s.input(3, 1, 4, 4)), 5);
    String single = w.softmax(s.op("MatMul", s.input(4, 5), s.input(5, 3)), 2);
    Recognized found =
        Recognized.of(
            s,
            s.op("MatMul", windows, s.input(2, 3, 2, 4, 5)),
            s.op("MatMul", single, s.input(3, 2)));
    assertThat(found.all("*Attention")).hasSize(2);
  }

  @Test
  void castsMayWidenTheSoftmaxButNotNarrowIt() {
    Supplier<String> half = () -> s.input(Sketch.half(s.uniform(-1, 1, 2, 2, 4, 4)));
    String wide = w.softmax(w.cast(s.op("MatMul", half.get(), half.get()), DataType.FLOAT32), 4);
    String widened = s.op("MatMul", w.cast(wide, DataType.FLOAT16), half.get());
    assertThat(Recognized.of(s, widened).ops()).containsExactly("Transpose", "*Attention");

    String narrow = w.softmax(w.cast(scores(), DataType.FLOAT16), 4);
    OnnxModel narrowed = s.build(weigh(w.cast(narrow, DataType.FLOAT32)));
    assertThat(new Recognized(Recognized.specialize(narrowed, s.shapes()).graph()).ops())
        .doesNotContain("*Attention");
  }

  @Test
  void theStandardOperatorIsTakenOver() {
    for (int seed = 0; seed < 40; seed++) {
      Spelling any = new Spelling(Spelling.seeded(7 * seed + 6).s(), 23);
      Sketch k = any.s();
      long heads = any.flip() ? 2 : 4;
      long queries = any.size();
      long keys = any.size();
      Map<String, Attribute> attributes = new TreeMap<>(with("is_causal", any.flip() ? 1 : 0));
      List<String> in = new ArrayList<>();
      if (any.flip()) {
        attributes.putAll(with("q_num_heads", 4));
        attributes.putAll(with("kv_num_heads", heads));
        in.addAll(
            List.of(
                k.input(2, queries, 12), k.input(2, keys, heads * 3), k.input(2, keys, heads * 5)));
      } else {
        attributes.put("scale", new Attribute.Real(0.9f));
        in.addAll(
            List.of(
                k.input(2, 4, queries, 3), k.input(2, heads, keys, 3), k.input(2, heads, keys, 5)));
      }
      if (any.flip()) {
        in.add(
            any.flip()
                ? k.input(queries, keys)
                : k.input(Spelling.bools(_ -> any.flip(), 2, 1, queries, keys)));
      }
      String y = k.op("Attention", attributes, in.toArray(String[]::new));
      assertThat(Recognized.of(k, y).ops()).as("seed %s", seed).contains("*Attention");
    }
  }

  @ParameterizedTest
  @ValueSource(doubles = {LOWEST, INFINITE})
  void theStandardOperatorKeepsItsAnswerForHiddenRows(double fill) {
    String bias = s.op("Expand", w.bias(padding(), fill), s.longs(4, 1, 4, 4));
    String x = s.input(4, 4, 4, 4);
    Recognized found =
        Recognized.of(
            s,
            s.op("Attention", x, x, x, bias),
            s.op("Attention", with("is_causal", 1), x, x, x, bias));
    assertThat(found.all("*Attention")).hasSize(2);
  }

  @Test
  void theStandardOperatorHidesWithTheLowestHalf() {
    String x = s.input(Sketch.half(s.uniform(-1, 1, 1, 2, 2, 4)));
    String mask = s.input(Sketch.half(Tensor.of(Shape.of(2, 2), -65504, -65504, 0, -65504)));
    assertThat(Recognized.of(s, s.op("Attention", x, x, x, mask)).ops()).contains("*Attention");
  }

  @Test
  void theStandardOperatorStaysWithACapOrACache() {
    String x = s.input(1, 2, 3, 4);
    String capped = s.op("Attention", Map.of("softcap", new Attribute.Real(0.5f)), x, x, x);
    List<String> cached = s.op("Attention", 3, Map.of(), x, x, x, "", x, x);
    assertThat(Recognized.of(s, capped, cached.get(0), cached.get(1), cached.get(2)).ops())
        .containsExactly("Attention", "Attention");
  }

  @Test
  void onlyAGatherOfEverythingInOrderIsAReshape() {
    String x = s.input(2, 2);
    Function<long[], String> pairs = all -> s.constant(Tensor.ofLongs(Shape.of(4, 1, 2), all));
    String ordered = s.op("GatherND", x, pairs.apply(new long[] {0, 0, 0, 1, 1, 0, 1, 1}));
    String swapped = s.op("GatherND", x, pairs.apply(new long[] {0, 0, 1, 0, 0, 1, 1, 1}));
    String repeated = s.op("Gather", x, s.longs(0, 0));
    assertThat(Recognized.of(s, ordered, swapped, repeated).ops())
        .containsExactly("Reshape", "GatherND", "Gather");
  }

  @Test
  void aConstantLosesOnlyTheRepeatsThatTheOtherOperandMakesUpFor() {
    String rows = s.op("Expand", s.weights(3, 5), s.longs(2, 3, 5));
    Recognized found =
        Recognized.of(s, s.op("Add", s.input(2, 3, 5), rows), s.op("Mul", s.input(5), rows));
    assertThat(found.shape(found.only("Add").input(1))).isEqualTo(Shape.of(1, 3, 5));
    assertThat(found.shape(found.only("Mul").input(1))).isEqualTo(Shape.of(2, 3, 5));
  }
}
