package io.lathe.internal.ort;

import static io.lathe.internal.ort.Sketch.assertDeclined;
import static io.lathe.internal.ort.Sketch.bool;
import static io.lathe.internal.ort.Sketch.branch;
import static io.lathe.internal.ort.Sketch.half;
import static io.lathe.internal.ort.Sketch.node;
import static io.lathe.internal.ort.Sketch.ops;
import static io.lathe.internal.ort.Sketch.with;
import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class LayerRulesTest {
  private final Sketch s = new Sketch();

  private String conv() {
    return s.op("Conv", s.input(2, 3, 4, 4), s.weights(4, 3, 1, 1));
  }

  @Test
  void convAbsorbsAChainAndKeepsItsName() {
    String scaled = s.op("Mul", s.weights(4, 1, 1), s.batchNorm(conv(), 4));
    String shifted = s.op("Sub", s.weights(1, 4, 1, 1), s.op("Div", scaled, s.scalar(3)));
    var result = s.rewritten(s.op("Add", s.op("Sub", shifted, s.scalar(1)), s.weights(4, 1, 1)));
    assertThat(result.model().graph().nodes()).extracting(Node::name).containsExactly("Conv_0");
    assertThat(result.model().graph().initializers()).hasSize(2);
    assertThat(result.hits())
        .isEqualTo(Map.of("fold-batch-norm", 1, "fold-scale", 2, "fold-bias", 3));
  }

  @Test
  void groupedConvTransposeAbsorbsBatchNorm() {
    String up = s.op("ConvTranspose", with("group", 2), s.input(2, 4, 5, 5), s.weights(4, 3, 3, 3));
    assertThat(ops(s.rewritten(s.batchNorm(up, 6)))).containsExactly("ConvTranspose");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void gemmAbsorbsBatchNormWhateverItsAttributes(int transB) {
    Map<String, Attribute> attributes = new HashMap<>(with("transB", transB));
    attributes.put("alpha", new Attribute.Real(0.5f));
    attributes.put("beta", new Attribute.Real(-2));
    String gemm = s.op("Gemm", attributes, s.input(4, 4), s.weights(4, 4), s.weights(1, 4));
    assertThat(ops(s.rewritten(s.batchNorm(gemm, 4)))).containsExactly("Gemm");
  }

  @Test
  void gemmWithABiasPerRowStays() {
    String gemm = s.op("Gemm", s.input(4, 4), s.weights(4, 4), s.weights(4, 1));
    assertDeclined(s.rewritten(s.batchNorm(gemm, 4)), "fold-batch-norm", "bias");
  }

  @Test
  void sharedWeightsAreScaledApart() {
    String w = s.weights(8, 3, 3, 3);
    String p = s.batchNorm(s.op("Conv", s.input(1, 3, 8, 8), w), 8);
    String q = s.batchNorm(s.op("Conv", s.input(1, 3, 8, 8), w), 8);
    assertThat(ops(s.rewritten(s.op("Mul", p, q)))).containsExactly("Conv", "Conv", "Mul");
  }

  @Test
  void largeSharedWeightsAreNotCopied() {
    String w = s.weights(400, 400);
    String y = s.op("Mul", s.op("Gemm", s.input(1, 400), w), s.scalar(2));
    assertDeclined(s.rewritten(s.op("Gemm", y, w)), "fold-scale", "second copy");
  }

  @Test
  void aBiasLeavesTheWeightsThemselves() {
    Tensor weights = s.uniform(-1, 1, 4, 3, 1, 1);
    String conv = s.op("Conv", s.input(1, 3, 2, 2), s.constant(weights));
    var result = s.rewritten(s.op("Add", conv, s.weights(4, 1, 1)));
    assertThat(ops(result)).containsExactly("Conv");
    assertThat(result.model().graph().initializers()).containsValue(weights);
  }

  @Test
  void anOutputThatIsAlsoReadStays() {
    String conv = conv();
    String normalized = s.batchNorm(conv, 4);
    assertDeclined(s.rewritten(conv, normalized), "fold-batch-norm", "also used");
    assertDeclined(s.rewritten(s.op("Add", conv, normalized)), "fold-batch-norm", "also used");
    String captured =
        s.branchOn(
            s.input(bool(true)), branch(node("Neg", "a", conv)), branch(node("Abs", "b", conv)));
    assertDeclined(s.rewritten(normalized, captured), "fold-batch-norm", "also used");
  }

  @Test
  void aFoldWaitsForTheOtherReaderToGo() {
    String conv = conv();
    String normalized = s.batchNorm(conv, 4);
    var result = s.rewritten(normalized, s.op("Shape", conv));
    assertThat(ops(result)).containsExactly("Conv");
    assertThat(result.declined()).isEmpty();
  }

  @Test
  void constantsAlongOtherAxesOrOfHigherRankStay() {
    String conv = conv();
    for (long[] dims : new long[][] {{4}, {4, 1}, {2, 1, 1, 1}, {4, 1, 1, 1, 1}, {1, 1, 1, 1, 1}}) {
      assertDeclined(s.rewritten(s.op("Add", conv, s.weights(dims))), "fold-bias", "per output");
      assertDeclined(s.rewritten(s.op("Mul", conv, s.weights(dims))), "fold-scale", "per output");
    }
  }

  @Test
  void aConstantThatWidensOneChannelStays() {
    String conv = s.op("Conv", s.input(1, 3, 2, 2), s.weights(1, 3, 1, 1));
    assertDeclined(s.rewritten(s.op("Add", conv, s.weights(4, 1, 1))), "fold-bias", "per output");
  }

  @Test
  void divisionByALayerOrByZeroStays() {
    String conv = conv();
    assertThat(ops(s.rewritten(s.op("Div", s.scalar(2), conv)))).containsExactly("Conv", "Div");
    assertDeclined(s.rewritten(s.op("Div", conv, s.scalar(0))), "fold-scale", "not finite");
  }

  @Test
  void overridableParametersStay() {
    String conv = s.op("Conv", s.input(1, 3, 2, 2), s.overridable(4, 3, 1, 1));
    assertThat(s.rewritten(s.batchNorm(conv, 4)).hits()).doesNotContainKey("fold-batch-norm");
    String ones = s.positive(4);
    String norm = s.op("BatchNormalization", conv(), s.overridable(4), ones, ones, ones);
    assertDeclined(s.rewritten(norm), "fold-batch-norm", "parameters");
  }

  @Test
  void batchNormInTrainingStays() {
    String p = s.positive(4);
    String q = s.positive(4);
    var outputs = s.op("BatchNormalization", 3, with("training_mode", 1), conv(), p, p, p, q);
    var result = Sketch.REWRITER.rewrite(s.build(outputs.getFirst()));
    assertDeclined(result, "fold-batch-norm", "training");
  }

  @Test
  void batchNormPerActivationStays() {
    Sketch old = new Sketch(7, 1);
    String conv = old.op("Conv", old.input(2, 3, 2, 2), old.weights(4, 3, 1, 1));
    String p = old.positive(4, 2, 2);
    String norm = old.op("BatchNormalization", with("spatial", 0), conv, p, p, p, p);
    assertDeclined(old.rewritten(norm), "fold-batch-norm", "spatial");
  }

  @ParameterizedTest
  @CsvSource({"1, 1, 2, true", "0.001, 300, 300, false", "1000, 0.001, 0.0001, false"})
  void float16WeightsMustStayInRange(double x, double w, float scale, boolean folds) {
    String conv =
        s.op(
            "Conv",
            s.input(half(s.uniform(x / 2, x, 1, 3, 2, 2))),
            s.constant(half(s.uniform(w / 2, w, 4, 3, 1, 1))));
    var result = s.rewritten(s.op("Mul", conv, s.constant(half(Tensor.of(Shape.of(), scale)))));
    if (folds) {
      assertThat(ops(result)).containsExactly("Conv");
    } else {
      assertDeclined(result, "fold-scale", "range of float16");
    }
  }

  @Test
  void matMulAndAddBecomeGemmUnderTheMatMulsName() {
    String product = s.op("MatMul", s.batchInput(3, 8), s.weights(8, 5));
    var result = s.rewritten(s.batchNorm(s.op("Add", s.weights(5), product), 5));
    assertThat(result.model().graph().nodes())
        .extracting(Node::toString)
        .containsExactly("Gemm 'MatMul_0'");
  }

  @Test
  void matMulStaysWhereGemmWouldDiffer() {
    String product = s.op("MatMul", s.input(4, 8), s.weights(8, 4));
    String rule = "fuse-matmul-add";
    assertDeclined(s.rewritten(product, s.op("Add", product, s.weights(4))), rule, "also used");
    assertDeclined(s.rewritten(s.op("Add", product, s.weights(1, 1, 4))), rule, "per output");
    String column = s.op("MatMul", s.input(4, 8), s.weights(8, 1));
    assertDeclined(s.rewritten(s.op("Add", column, s.weights(4))), rule, "per output");
    String batched = s.op("MatMul", s.input(2, 4, 8), s.weights(8, 4));
    assertThat(ops(s.rewritten(s.op("Add", batched, s.weights(4)))))
        .containsExactly("MatMul", "Add");
  }
}
