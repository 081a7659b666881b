package io.lathe.internal.ort;

import static io.lathe.internal.ort.Sketch.with;
import static io.lathe.internal.ort.Sketch.withList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.precision.Bounds;
import io.lathe.internal.precision.Precisions;
import io.lathe.internal.rewrite.OpenModel;
import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OpenSizesTest {
  private final Sketch s = new Sketch();

  private static TensorType type(DataType type, String axes) {
    return TensorType.of(
        type,
        Stream.of(axes.split(",", -1))
            .<Dim>map(a -> a.matches("\\d+") ? new Dim.Fixed(Long.parseLong(a)) : new Dim.Symbol(a))
            .toList());
  }

  private String input(String axes, long... sample) {
    return s.input(type(DataType.FLOAT32, axes), s.uniform(-1, 1, sample));
  }

  private String size(String value, long axis) {
    return s.op("Gather", s.op("Shape", value), s.longs(axis));
  }

  private String list(String... parts) {
    return s.op("Concat", with("axis", 0), parts);
  }

  private String count(String size) {
    String zero = s.op("Squeeze", s.longs(0));
    return s.op("Range", zero, s.op("Squeeze", size), s.op("Squeeze", s.longs(1)));
  }

  private Generalized generalize(String output) {
    return Generalized.of(s.build(output), List.of(s.shapes()));
  }

  private Map<String, Tensor> call(Shape... shapes) {
    Map<String, Tensor> call = new LinkedHashMap<>();
    for (Shape shape : shapes) {
      call.put("x" + call.size(), s.uniform(-1, 1, shape.toArray()));
    }
    return call;
  }

  private boolean binds(Generalized model, Shape... shapes) {
    return model.open().bind(OrtPlan.shapesOf(call(shapes))).isPresent();
  }

  private static Node only(Generalized model, String op) {
    assertThat(model.ops()).containsOnlyOnce(op);
    return model.open().model().graph().nodes().get(model.ops().indexOf(op));
  }

  @Test
  void aSampleOfOnesLeavesEverySizeOpen() {
    String x = input("batch,tokens,8", 1, 1, 8);
    String sum = s.op("Add", x, input("batch,tokens,1", 1, 1, 1));
    String y =
        s.op("Reshape", sum, list(s.op("Mul", size(x, 0), s.longs(2)), size(x, 1), s.longs(-1)));
    Generalized model = generalize(y);
    OpenModel open = model.open();
    assertThat(model.ops()).containsExactlyInAnyOrder("Add", "Sizes", "Reshape");
    assertThat(open.sizes().get(y)).hasToString("[2*batch, tokens, 4]");
    assertThat(open.integers(only(model, "Reshape").input(1)))
        .hasToString("Optional[[2*batch, tokens, -1]]");
    assertThat(open.guards()).isEmpty();
    Map<String, Tensor> call = call(Shape.of(3, 5, 8), Shape.of(3, 5, 1));
    assertThat(open.bind(OrtPlan.shapesOf(call))).contains(Map.of("batch", 3L, "tokens", 5L));
    model.assertAgrees(call);
    assertThat(binds(model, Shape.of(3, 5, 8), Shape.of(1, 5, 1))).isFalse();
    assertThat(binds(model, Shape.of(0, 5, 8), Shape.of(0, 5, 1))).isFalse();
    assertThat(binds(model, Shape.of(3, 5, 8))).isFalse();
    assertThatThrownBy(() -> open.fixed(Map.of())).isInstanceOf(BadInputException.class);
  }

  @Test
  void axesWithOneLabelStayApartUnlessTheGraphJoinsThem() {
    Generalized model = generalize(s.op("Concat", with("axis", 0), input("n", 2), input("n", 2)));
    model.assertAgrees(call(Shape.of(1), Shape.of(4)));
  }

  @Test
  void aTableOfPositionsLimitsTheLength() {
    String x = input("tokens,4", 3, 4);
    Generalized model =
        generalize(s.op("Add", x, s.op("Slice", s.weights(6, 4), s.longs(0), size(x, 0))));
    assertThat(model.open().guards()).hasToString("[6 >= tokens]");
    model.assertAgrees(call(Shape.of(6, 4)));
    assertThat(binds(model, Shape.of(7, 4))).isFalse();
  }

  @Test
  void aMaskThatIsReshapedToAnotherBatchSharesItsSymbols() {
    String x = input("batch,tokens", 2, 3);
    String mask = s.op("Reshape", input("rows,columns", 2, 3), list(size(x, 0), s.longs(-1)));
    OpenModel open = generalize(s.op("Mul", x, mask)).open();
    assertThat(open.guards()).isEmpty();
    assertThat(open.sizes().get("x1")).isEqualTo(open.sizes().get("x0"));
  }

  @Test
  void flattenedTokensThatAreReshapedToAnotherInputShareItsSymbols() {
    String mask = input("rows,tokens", 2, 3);
    String flat = s.op("Reshape", input("batch,sequence,4", 2, 3, 4), s.longs(-1, 4));
    String back = s.op("Reshape", flat, list(size(mask, 0), size(mask, 1), s.longs(-1)));

    Generalized model = generalize(s.op("Relu", back));

    assertThat(model.open().guards()).isEmpty();
    assertThat(model.open().sizes().get(back)).endsWith(Size.of(4));
    model.assertAgrees(call(Shape.of(5, 7), Shape.of(5, 7, 4)));
  }

  @Test
  void aSkipConnectionGivesBothOfItsSidesOneForm() {
    String x = input("1,1,width", 1, 1, 8);
    String small =
        s.op("MaxPool", Map.of("kernel_shape", Attribute.ints(2), "strides", Attribute.ints(2)), x);
    String large = s.op("Resize", small, "", s.constant(Tensor.of(Shape.of(3), 1, 1, 2)));
    Generalized model = generalize(s.op("Add", x, large));
    assertThat(model.open().sizes().get(large)).isEqualTo(model.open().sizes().get(x));
    model.assertAgrees(call(Shape.of(1, 1, 2)));
    assertThat(binds(model, Shape.of(1, 1, 7))).isFalse();
  }

  @ParameterizedTest
  @CsvSource({"SAME_UPPER, 3, 8, 4, 7", "SAME_LOWER, 3, 8, 12, 6", "SAME_UPPER, 4, 7, 3, 8"})
  void paddingThatDependsOnASizeIsStatedUnderAGuard(
      String mode, long kernel, long sample, long alike, long unlike) {
    Map<String, Attribute> window =
        Map.of("auto_pad", new Attribute.Text(mode), "strides", Attribute.ints(2));
    String half = s.op("Conv", window, input("1,1,width", 1, 1, sample), s.weights(1, 1, kernel));
    Generalized model = generalize(s.op("Conv", window, half, s.weights(1, 1, kernel)));
    assertThat(model.open().model().graph().nodes())
        .allMatch(node -> node.attributes().containsKey("pads"));
    model.assertAgrees(call(Shape.of(1, 1, alike)));
    assertThat(binds(model, Shape.of(1, 1, unlike))).isFalse();
  }

  @Test
  void ofSamplesThatGoDifferentWaysTheGeneralOneCounts() {
    String y = s.op("Squeeze", input("batch,3", 1, 3));
    Generalized model =
        Generalized.of(s.build(y), List.of(s.shapes(), Map.of("x0", Shape.of(4, 3))));
    model.assertAgrees(call(Shape.of(2, 3)));
    assertThat(binds(model, Shape.of(1, 3))).isFalse();
  }

  @Test
  void sizesThatDependOnValuesAreRefusedWithTheNode() {
    String y = s.op("NonZero", input("n", 3));
    assertThat(Sketch.REWRITER.generalize(s.build(y), List.of(s.shapes())).refusal())
        .hasValueSatisfying(reason -> assertThat(reason).contains("NonZero"));
  }

  @Test
  void anIfOnValuesBecomesAWhere() {
    String x = input("n", 3);
    String positive = s.op("Greater", s.op("ReduceSum", x), s.scalar(0));
    Generalized model =
        generalize(
            s.branchOn(
                positive,
                Sketch.branch(Sketch.node("Relu", "a", x)),
                Sketch.branch(Sketch.node("Neg", "b", x))));
    assertThat(model.ops()).contains("Where").doesNotContain("If");
    model.assertAgrees(call(Shape.of(7)));
  }

  @Test
  void aRangeOfFloatsHasAnOpenLength() {
    String x = input("n", 3);
    String end = s.op("Cast", with("to", 1), s.op("Squeeze", size(x, 0)));
    Generalized model = generalize(s.op("Add", x, s.op("Range", s.scalar(0), end, s.scalar(1))));
    model.assertAgrees(call(Shape.of(9)));
  }

  @Test
  void anotherPassCanAddInputsAndGuards() {
    OpenModel open = generalize(s.op("Relu", input("batch", 2))).open();
    Graph graph = open.model().graph();
    Map<String, TensorType> types = new LinkedHashMap<>(graph.types());
    types.put("x1", type(DataType.FLOAT32, "batch + 1,rows"));
    List<Node> nodes = new ArrayList<>(graph.nodes());
    nodes.add(Sketch.node("Transpose", "turned", "x1"));
    Graph edited =
        graph
            .withInputs(List.of("x0", "x1"), Map.of())
            .withTypes(types)
            .withNodes(nodes)
            .withOutputs(List.of("turned"));
    OpenModel wider =
        open.withModel(open.model().withGraph(edited))
            .withGuards(List.of(Guard.atLeast(Size.symbol("rows"), Size.symbol("batch"))));
    assertThat(wider.sizes().get("turned")).hasToString("[rows, batch + 1]");
    assertThat(wider.bind(Map.of("x0", Shape.of(4), "x1", Shape.of(5, 9)))).isPresent();
    assertThat(wider.bind(Map.of("x0", Shape.of(4), "x1", Shape.of(4, 9)))).isEmpty();
    assertThat(wider.bind(Map.of("x0", Shape.of(4), "x1", Shape.of(5, 3)))).isEmpty();
  }

  private String attend(String x, String keep) {
    String scores = s.op("MatMul", x, s.op("Transpose", withList("perm", 0, 1, 3, 2), x));
    String bias = s.op("Where", keep, s.scalar(0), s.scalar(-Float.MAX_VALUE));
    return s.op("MatMul", s.op("Softmax", s.op("Add", scores, bias)), x);
  }

  @ParameterizedTest
  @CsvSource({
    "ranges, 0, 1",
    "ranges, 1, 0",
    "trilu, 0, 1",
    "trilu, 1, 0",
    "table, 0, 1",
    "table, 1, 0",
    "diff, 0, 1"
  })
  void onlyAnUnshiftedTriangleIsCausal(String spelling, int shift, int causal) {
    String x = input("batch,2,tokens,4", 1, 2, 1, 4);
    String length = size(x, 2);
    String rows = s.op("Unsqueeze", s.op("Add", count(length), s.longs(shift)), s.longs(1));
    String byRanges = s.op("LessOrEqual", count(length), rows);
    String keep =
        switch (spelling) {
          case "trilu" -> {
            String all = s.op("Expand", s.constant(Sketch.bool(true)), list(length, length));
            yield s.op("Trilu", with("upper", 0), all, s.op("Squeeze", s.longs(shift)));
          }
          case "table" -> {
            String table = s.constant(Spelling.bools(i -> i % 8 <= i / 8 + shift, 8, 8));
            yield s.op("Slice", table, s.longs(0, 0), list(length, length));
          }
          case "diff" -> s.op("And", byRanges, inOneSequence(length));
          default -> byRanges;
        };
    Generalized model = generalize(attend(x, keep));
    assertThat(only(model, "Attention").intAttribute("causal", -1)).isEqualTo(causal);
    model.assertAgrees(call(Shape.of(3, 2, 5, 4)));
  }

  /**
   * Hugging Face's decoders look for jumps in the positions, where packed sequences would start.
   */
  private String inOneSequence(String length) {
    String before = s.op("Slice", list(s.longs(-1), count(length)), s.longs(0), length);
    String jumps = s.op("Not", s.op("Equal", s.op("Sub", count(length), before), s.longs(1)));
    String ids = s.op("CumSum", s.op("Cast", with("to", 7), jumps), s.op("Squeeze", s.longs(0)));
    return s.op("Equal", s.op("Unsqueeze", ids, s.longs(1)), ids);
  }

  @Test
  void aGatheredPaddingMaskKeepsOneRowForEachSequence() {
    String x = input("batch,2,tokens,4", 1, 2, 3, 4);
    String mask = s.op("Greater", input("batch,tokens", 1, 3), s.scalar(-0.5f));
    String rows = s.op("Unsqueeze", count(size(x, 0)), s.longs(1, 2, 3));
    String index = s.op("Add", s.op("Mul", rows, size(mask, 1)), count(size(mask, 1)));
    String always =
        s.op("GreaterOrEqual", s.op("Unsqueeze", count(size(x, 2)), s.longs(1)), s.longs(0));
    String keep = s.op("And", always, s.op("Gather", s.op("Reshape", mask, s.longs(-1)), index));
    Generalized model = generalize(attend(x, keep));
    assertThat(model.open().sizes().get(only(model, "Attention").input(3)))
        .hasToString("[batch, 1, 1, tokens]");
    assertThat(model.ops()).doesNotContain("Gather", "Range");
    model.assertAgrees(call(Shape.of(3, 2, 5, 4), Shape.of(3, 5)));
  }

  @Test
  void aMaskThatIsGatheredAlongAnotherInputsAxesSharesThem() {
    String x = input("batch,tokens", 2, 3);
    String mask = input("rows,columns", 2, 3);
    String rows = s.op("Unsqueeze", count(size(x, 0)), s.longs(1));
    String index = s.op("Add", s.op("Mul", rows, size(mask, 1)), count(size(x, 1)));

    Generalized model =
        generalize(s.op("Mul", x, s.op("Gather", s.op("Reshape", mask, s.longs(-1)), index)));

    assertThat(model.ops()).doesNotContain("Gather", "Range");
    model.assertAgrees(call(Shape.of(4, 5), Shape.of(4, 5)));
    assertThat(binds(model, Shape.of(4, 5), Shape.of(5, 6))).isFalse();
  }

  @ParameterizedTest
  @CsvSource({"false, 1, false", "true, 1, false", "false, 2, true"})
  void matricesThatAreTiledForEachSequenceAreBroadcast(
      boolean swapped, long across, boolean stays) {
    String x = input("batch,3,tokens,4", 2, 3, 5, 4);
    String flat = s.op("Reshape", x, list(s.longs(-1), size(x, 2), s.longs(4)));
    String tiled = s.op("Tile", s.weights(3, 4, 4), list(size(x, 0), s.longs(1, across)));
    String right = swapped ? s.op("Transpose", withList("perm", 0, 2, 1), tiled) : tiled;

    Generalized model = generalize(s.op("MatMul", flat, right));

    assertThat(model.ops().contains("Tile")).isEqualTo(stays);
    model.assertAgrees(call(Shape.of(4, 3, 7, 4)));
  }

  @ParameterizedTest
  @CsvSource({"3, true", "2, false"})
  void onlyTheMaximumOfEachRowIsLeftToTheSoftmax(long axis, boolean fused) {
    String x = input("batch,2,tokens,4", 1, 2, 3, 4);
    String scores = s.op("MatMul", x, s.op("Transpose", withList("perm", 0, 1, 3, 2), x));
    String lowered = s.op("Sub", scores, s.op("ReduceMax", withList("axes", axis), scores));

    Generalized model = generalize(s.op("MatMul", s.op("Softmax", lowered), x));

    assertThat(model.ops().contains("Attention")).isEqualTo(fused);
    model.assertAgrees(call(Shape.of(3, 2, 5, 4)));
  }

  @Test
  void theEmbeddingOfOneTokenTypeIsOneRow() {
    String x = input("tokens,4", 3, 4);
    String types = s.op("Gather", s.longs(1, 1, 1, 1, 1), count(size(x, 0)));
    Generalized model = generalize(s.op("Add", x, s.op("Gather", s.weights(2, 4), types)));
    assertThat(model.ops()).containsExactly("Add");
    model.assertAgrees(call(Shape.of(5, 4)));
    assertThat(binds(model, Shape.of(6, 4))).isFalse();
  }

  @Test
  void aNormIsBoundedButASumOverAnOpenAxisIsNot() {
    String x = input("tokens,4", 3, 4);
    String norm = s.op("LayerNormalization", x, s.weights(4));
    String sum = s.op("MatMul", s.op("Transpose", norm), norm);
    Graph graph = generalize(sum).open().model().graph();
    assertThat(new Bounds(graph).fits(norm)).isTrue();
    assertThat(new Bounds(graph).fits(sum)).isFalse();
    assertThat(new Precisions(graph).isWide(norm)).isFalse();
    assertThat(new Precisions(graph).isWide(sum)).isTrue();
  }
}
