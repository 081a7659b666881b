package io.lathe.internal.ort;

import static io.lathe.internal.ort.Sketch.assertDeclined;
import static io.lathe.internal.ort.Sketch.bool;
import static io.lathe.internal.ort.Sketch.branch;
import static io.lathe.internal.ort.Sketch.node;
import static io.lathe.internal.ort.Sketch.ops;
import static io.lathe.internal.ort.Sketch.with;
import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.TensorType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CleanUpRulesTest {
  private final Sketch s = new Sketch();
  private final String x = s.batchInput(2, 4);

  @Test
  void deadNodesAndUnusedInitializersGo() {
    s.weights(3);
    s.op("Exp", s.op("Add", x, s.weights(4)));
    var result = s.rewritten(s.op("Relu", x));
    assertThat(result.hits())
        .isEqualTo(Map.of("remove-dead-node", 2, "remove-unused-initializer", 1));
    assertThat(result.model().graph().initializers()).isEmpty();
  }

  @Test
  void twoAxesOfOneNameMayHaveTwoSizes() {
    String otherBatch = s.op("Shape", with("end", 1), s.batchInput(1, 4));
    String target = s.op("Concat", with("axis", 0), otherBatch, s.longs(-1));
    String folded = s.op("Reshape", x, target);

    var result = s.rewritten(s.op("Relu", folded), s.op("Shape", with("start", 1), folded));

    assertThat(ops(result)).contains("Reshape");
  }

  @Test
  void aSqueezeOfAllAxesHasNoRankWhateverTheFileDeclares() {
    String squeezed = s.op("Squeeze", s.batchInput(1, 4, 1));
    OnnxModel model = s.build(s.op("Add", s.op("MatMul", squeezed, s.weights(4, 3)), s.weights(3)));
    Map<String, TensorType> traced = new HashMap<>(model.graph().types());
    traced.put(squeezed, TensorType.of(DataType.FLOAT32, Shape.of(2, 4)));

    var result = Sketch.REWRITER.rewrite(model.withGraph(model.graph().withTypes(traced)));

    Sketch.assertAgree(Sketch.run(result.model(), s.samples()), Sketch.run(model, s.samples()));
  }

  @Test
  void outputsKeepTheirNamesAndOrder() {
    String relu = s.op("Relu", x);
    String first = s.op("Identity", relu);
    var result =
        s.rewritten(
            s.op("Identity", relu), s.op("Identity", x), first, s.op("Neg", relu), s.op("Relu", x));
    assertThat(ops(result)).containsExactly("Relu", "Identity", "Identity", "Neg", "Relu");
    assertThat(result.declined()).hasSize(3);
  }

  @Test
  void valuesThatOnlyABranchReadsLiveAndFollowRenames() {
    String copy = s.op("Identity", s.op("Relu", x));
    String condition = s.input(bool(true));
    Map<String, Attribute> bodies =
        Map.of(
            "then_branch", branch(node("Add", "a", copy, s.weights(4))),
            "else_branch", branch(node("Neg", "b", x)));
    Node nested = new Node("nested", "", "If", List.of(condition), List.of("c"), bodies);
    String y = s.branchOn(condition, branch(nested), branch(node("Abs", "d", copy)));
    assertThat(ops(s.rewritten(y))).containsExactly("Relu", "If");
  }

  @Test
  void anOuterValueNeverTakesTheNameOfABranchsOwn() {
    String relu = s.op("Relu", x);
    String y =
        s.branchOn(
            s.input(bool(true)),
            branch(node("Neg", "local", x), node("Add", "a", "local", relu)),
            branch(node("Abs", "b", x)));
    s.add(node("Identity", "local", relu));
    var result = Sketch.REWRITER.rewrite(s.build(y, "local"));
    assertThat(ops(result)).containsExactly("Relu", "If", "Identity");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aConstantConditionLeavesItsBranch(boolean condition) {
    String y =
        s.branchOn(
            s.op("Not", s.constant(bool(!condition))),
            branch(node("Exp", "t", x), node("Neg", "a", "t")),
            branch(node("Abs", "t", x)));
    assertThat(ops(s.rewritten(y))).isEqualTo(condition ? List.of("Exp", "Neg") : List.of("Abs"));
  }

  @Test
  void dropoutGoesUnlessItTrainsOrItsMaskIsUsed() {
    String half = s.scalar(0.5f);
    List<String> off = s.op("Dropout", 2, Map.of(), x, half, s.constant(bool(false)));
    assertThat(ops(s.rewritten(s.op("Neg", off.getFirst())))).containsExactly("Neg");
    assertDeclined(s.rewritten(off.getLast()), "remove-dropout", "mask");
    for (String mode : List.of(s.constant(bool(true)), s.input(bool(true)))) {
      String y = s.op("Neg", s.op("Dropout", with("seed", 3), x, half, mode));
      assertDeclined(s.rewritten(y), "remove-dropout", "training_mode");
    }
  }

  @Test
  void noOpsGo() {
    String padded = s.op("Pad", x, s.longs(0, 0, 0, 0));
    String cast = s.op("Cast", with("to", 1), s.op("Reshape", padded, s.longs(-1, 4)));
    var result = s.rewritten(s.op("Relu", s.op("Concat", with("axis", 0), cast)));
    assertThat(ops(result)).containsExactly("Relu");
    assertThat(result.hits()).isEqualTo(Map.of("remove-no-op", 4));
  }

  @Test
  void nodesThatOnlyLookLikeNoOpsStay() {
    String shifted = s.op("Pad", x, s.longs(0, 1, 0, -1));
    String rounded = s.op("Cast", with("to", 1), s.op("Cast", with("to", 10), shifted));
    String reshaped = s.op("Reshape", rounded, s.longs(-1, 2));
    String doubled = s.op("Concat", with("axis", 0), reshaped, reshaped);
    assertThat(s.rewritten(s.op("Relu", doubled)).hits()).isEmpty();
  }

  @Test
  void duplicatesMergeEvenWithSeparateEqualConstants() {
    String a = s.op("Exp", s.op("Mul", x, s.scalar(2)));
    String b = s.op("Exp", s.op("Mul", x, s.scalar(2)));
    assertThat(ops(s.rewritten(s.op("Add", a, b)))).containsExactly("Mul", "Exp", "Add");
  }

  @Test
  void nearDuplicatesAndRandomNodesStay() {
    String y =
        s.op(
            "Sum",
            s.op("Softmax", with("axis", 0), x),
            s.op("Softmax", with("axis", 1), x),
            s.op("Mul", x, s.scalar(0f)),
            s.op("Mul", x, s.scalar(-0f)));
    assertThat(s.rewritten(y).hits()).doesNotContainKey("merge-duplicate-nodes");
    String w = s.weights(4);
    String noise = s.op("Sub", s.op("RandomNormalLike", w), s.op("RandomNormalLike", w));
    assertThat(ops(Sketch.REWRITER.rewrite(s.build(noise))))
        .containsExactly("RandomNormalLike", "RandomNormalLike", "Sub");
  }
}
