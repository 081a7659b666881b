package io.lathe.internal.mobile;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.tensor.Tensor;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.IntBinaryOperator;
import org.junit.jupiter.api.Test;

class PruningTest {
  private final Models m = new Models(1);

  @Test
  void unstructuredZeroesExactlyTheSmallestEvenAmongTies() {
    Random random = new Random(1);
    for (int trial = 0; trial < 200; trial++) {
      float[] before = new float[1 + random.nextInt(60)];
      for (int i = 0; i < before.length; i++) {
        before[i] = (1 + random.nextInt(6)) * (random.nextBoolean() ? 1 : -1);
      }
      double share = random.nextDouble(0.01, 0.99);
      float[] after = before.clone();
      new Sparsity.Unstructured(share).apply(after, 1);
      assertThat(zerosAmongSmallest(before, after)).isEqualTo(Math.round(share * before.length));
    }
  }

  @Test
  void twoOfFourRunsAlongTheInputChannelsOfEachKindOfLayer() {
    String conv = m.weight(3, 8, 2, 1);
    String transposed = m.weight(8, 3, 2, 1);
    String matMul = m.weight(8, 6);
    String gemm = m.weight(6, 8);
    String image = m.graph.input("image", 1, 8, 4, 4);
    String row = m.graph.input("row", 1, 8);
    OnnxModel model =
        m.model(
                m.op("Conv", image, conv),
                m.op("ConvTranspose", image, transposed),
                m.op("MatMul", row, matMul),
                m.graph.op("Gemm", Map.of("transB", new Attribute.Int(1)), row, gemm))
            .onnx();
    OnnxModel pruned = new Pruning(model, new Sparsity.TwoOfFour()).without(Set.of());
    Map<String, IntBinaryOperator> positions =
        Map.of(
            conv, (sum, channel) -> sum / 2 * 16 + channel * 2 + sum % 2,
            transposed, (sum, channel) -> channel * 6 + sum,
            matMul, (sum, channel) -> channel * 6 + sum,
            gemm, (sum, channel) -> sum * 8 + channel);
    positions.forEach(
        (name, position) -> {
          for (int group = 0; group < 12; group++) {
            float[] before = new float[4];
            float[] after = new float[4];
            for (int i = 0; i < 4; i++) {
              int at = position.applyAsInt(group / 2, group % 2 * 4 + i);
              before[i] = weights(model, name)[at];
              after[i] = weights(pruned, name)[at];
            }
            assertThat(zerosAmongSmallest(before, after)).as(name).isEqualTo(2);
          }
        });
    assertThat(Pruning.zeros(pruned.graph())).isEqualTo(0.5);
    assertThat(Pruning.zeros(model.graph())).isZero();
  }

  @Test
  void layersThatCannotBePrunedSayWhyAndKeptOnesAreUntouched() {
    String image = m.graph.input("image", 1, 3, 4, 4);
    String row = m.graph.input("row", 1, 8);
    String tied = m.weight(8, 8);
    String plain = m.weight(8, 8);
    OnnxModel model =
        m.model(
                m.op("Conv", image, m.weight(4, 3, 1, 1)),
                m.graph.op(
                    "Conv", Map.of("group", new Attribute.Int(3)), image, m.weight(3, 1, 2, 2)),
                m.op("MatMul", row, tied),
                m.op("Add", row, tied),
                m.op("MatMul", m.op("MatMul", row, plain), plain))
            .onnx();
    Pruning pruning = new Pruning(model, new Sparsity.TwoOfFour());
    assertThat(pruning.dense())
        .containsExactly(
            entry("Conv_0", "its input channels are no multiple of 4"),
            entry("Conv_1", "depthwise"),
            entry("MatMul_2", "its weights have another use too"));
    assertThat(pruning.layers()).containsExactly("MatMul_4");
    assertThat(weights(pruning.without(Set.of()), tied)).isEqualTo(weights(model, tied));
    assertThat(weights(pruning.without(Set.of()), plain)).contains(0);
    assertThat(pruning.without(Set.of("MatMul_4")).graph()).isEqualTo(model.graph());
  }

  private static float[] weights(OnnxModel model, String name) {
    return model.graph().constant(name).map(Tensor::toFloats).orElseThrow();
  }

  /** Counts the zeros, and checks that no weight that is left was smaller or has changed. */
  private static long zerosAmongSmallest(float[] before, float[] after) {
    float largestGone = 0;
    float smallestLeft = Float.MAX_VALUE;
    int zeros = 0;
    for (int i = 0; i < before.length; i++) {
      if (after[i] == 0) {
        zeros++;
        largestGone = Math.max(largestGone, Math.abs(before[i]));
      } else {
        assertThat(after[i]).isEqualTo(before[i]);
        smallestLeft = Math.min(smallestLeft, Math.abs(before[i]));
      }
    }
    assertThat(largestGone).as(Arrays.toString(before)).isLessThanOrEqualTo(smallestLeft);
    return zeros;
  }
}
