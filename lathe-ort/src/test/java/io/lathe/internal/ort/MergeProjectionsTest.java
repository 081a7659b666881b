package io.lathe.internal.ort;

import static io.lathe.internal.ort.Sketch.with;
import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.model.Signature;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MergeProjectionsTest {
  private final Sketch s = new Sketch();

  private static OnnxModel merged(Sketch s, String... outputs) {
    OnnxModel model = s.build(outputs);
    OnnxModel merged = Transformers.mergeProjections(model);
    assertThat(Signature.of(merged.graph())).isEqualTo(Signature.of(model.graph()));
    Sketch.assertAgree(Sketch.run(merged, s.samples()), Sketch.run(model, s.samples()));
    return merged;
  }

  private static List<String> ops(OnnxModel model) {
    return model.graph().nodes().stream().map(Node::op).toList();
  }

  @ParameterizedTest
  @ValueSource(ints = {9, 11, 13, 18})
  void siblingsOfAnyWidthWithOrWithoutABiasBecomeOneProduct(int opset) {
    Sketch k = new Sketch(opset, 1);
    String x = k.batchInput(2, 3, 8);
    String query = k.op("Add", k.weights(6), k.op("MatMul", x, k.weights(8, 6)));
    String key = k.op("MatMul", x, k.weights(8, 2));
    String value = k.op("Add", k.op("MatMul", x, k.weights(8, 3)), k.weights(3));
    assertThat(ops(merged(k, query, key, value))).containsExactly("MatMul", "Add", "Split");
  }

  @Test
  void gemmsMergeOnlyWithThoseOfTheSameAttributes() {
    String x = s.batchInput(4, 4);
    OnnxModel model =
        merged(
            s,
            s.op("Gemm", with("transB", 1), x, s.weights(3, 4), s.weights(3)),
            s.op("Gemm", with("transB", 1), x, s.weights(5, 4)),
            s.op("Gemm", x, s.weights(4, 4)),
            s.op("Gemm", with("transA", 1), x, s.weights(4, 4)),
            s.op("Gemm", Map.of("alpha", new Attribute.Real(2)), x, s.weights(4, 4)),
            s.op("Gemm", x, s.weights(4, 4), s.weights(4, 1)));
    assertThat(ops(model)).containsExactly("Gemm", "Split", "Gemm", "Gemm", "Gemm", "Gemm");
  }

  @Test
  void anAddStaysWhenItIsNoBiasOrTheProductIsAlsoRead() {
    String x = s.input(4, 4);
    String read = s.op("MatMul", x, s.weights(4, 4));
    String perRow = s.op("Add", s.op("MatMul", x, s.weights(4, 4)), s.weights(4, 1));
    assertThat(ops(merged(s, read, s.op("Add", read, s.weights(4)), perRow)))
        .containsExactly("MatMul", "Split", "Add", "Add");
  }

  @Test
  void weightsThatACallMayOverrideAndProductsFromTheLeftStay() {
    String x = s.input(4, 4);
    OnnxModel model =
        merged(
            s,
            s.op("MatMul", x, s.weights(4, 4)),
            s.op("MatMul", x, s.overridable(4, 4)),
            s.op("MatMul", s.weights(4, 4), x));
    assertThat(ops(model)).containsExactly("MatMul", "MatMul", "MatMul");
  }

  @Test
  void layersThatShareWeightsStillDo() {
    String a = s.weights(8, 8);
    String b = s.weights(8, 8);
    String x = s.input(2, 8);
    for (int layer = 0; layer < 3; layer++) {
      x = s.op("Mul", s.op("MatMul", x, a), s.op("MatMul", x, b));
    }
    assertThat(merged(s, x).graph().initializers().values())
        .filteredOn(tensor -> tensor.dataType().isFloat())
        .hasSize(1);
  }
}
