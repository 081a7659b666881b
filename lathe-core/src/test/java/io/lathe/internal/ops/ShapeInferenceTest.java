package io.lathe.internal.ops;

import static io.lathe.internal.ops.Notation.attributes;
import static io.lathe.internal.ops.Notation.type;
import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class ShapeInferenceTest {
  private final GraphBuilder graph = new GraphBuilder(17);

  private String ints(long... values) {
    return graph.constant(Tensor.ofLongs(Shape.of(values.length), values));
  }

  private String size(String value, long axis) {
    return graph.op("Gather", graph.op("Shape", value), ints(axis));
  }

  private String concat(String... values) {
    return graph.op("Concat", attributes("axis=0"), values);
  }

  private String custom(String input) {
    return graph.add(new Node("c", "mine", "Relu", List.of(input), List.of("c"), Map.of()));
  }

  private static OnnxModel declare(OnnxModel model, Map<String, String> dims) {
    Map<String, TensorType> types = new HashMap<>(model.graph().types());
    dims.forEach((name, text) -> types.put(name, type(text)));
    return model.withGraph(model.graph().withTypes(types));
  }

  private String infer(String output, Map<String, String> declared) {
    Graph inferred = ShapeInference.infer(declare(graph.build(output), declared)).graph();
    return inferred.type(output).map(type -> type.toString().replace("float32", "")).orElse("none");
  }

  private String infer(String output) {
    return infer(output, Map.of());
  }

  @Test
  void followsHeadsThroughMergedAxes() {
    String x = graph.input("x", type("batch,tokens,384"));
    String heads = graph.op("Mul", size(x, 0), ints(12));
    String merged = graph.op("Reshape", x, concat(heads, size(x, 1), ints(-1)));
    assertThat(infer(merged)).isEqualTo("[?,tokens,32]");
    assertThat(infer(graph.op("Reshape", merged, concat(ints(-1, 12), size(x, -2), ints(32)))))
        .isEqualTo("[batch,12,tokens,32]");
  }

  @Test
  void recognisesAnAxisWithoutAName() {
    String x = graph.input("x", type("?,8,2"));
    assertThat(infer(graph.op("Reshape", x, concat(size(x, 0), ints(-1))))).isEqualTo("[?,16]");
  }

  @Test
  void followsTheExportOfExpand() {
    String target = concat(size(graph.input("x", type("batch")), 0), ints(-1, -1));
    Attribute one = new Attribute.Dense(Tensor.ofLongs(Shape.of(1), 1));
    String ones = graph.op("ConstantOfShape", Map.of("value", one), graph.op("Shape", target));
    String kept = graph.op("Equal", target, graph.op("Mul", ones, ints(-1)));
    String shape = graph.op("Where", kept, ones, target);
    assertThat(infer(graph.op("Expand", graph.input("token", 1, 1, 8), shape)))
        .isEqualTo("[batch,1,8]");
  }

  @Test
  void followsTheExportOfPad() {
    String pairs = graph.op("Reshape", concat(ints(1, 2), ints(0, 0)), ints(-1, 2));
    String flipped = graph.op("Slice", pairs, ints(-1), ints(-Long.MAX_VALUE), ints(0), ints(-1));
    String pads = graph.op("Reshape", graph.op("Transpose", flipped), ints(-1));
    assertThat(infer(graph.op("Pad", graph.input("x", type("n,5")), pads))).isEqualTo("[n,8]");
  }

  @Test
  void anOverridableInitializerIsNoConstant() {
    String target = ints(3, 2);
    graph.input(target, TensorType.of(DataType.INT64, Shape.of(2)));
    assertThat(infer(graph.op("Reshape", graph.input("x", 6), target))).isEqualTo("[?,?]");
  }

  @Test
  void freshFactsWinOverDeclarations() {
    String y = graph.op("Relu", graph.input("x", type("batch,3")));
    assertThat(infer(y, Map.of(y, "1,3"))).isEqualTo("[batch,3]");
    OnnxModel inferred = ShapeInference.infer(graph.build(y));
    assertThat(ShapeInference.infer(declare(inferred, Map.of("x", "8,3"))).graph().type(y))
        .contains(type("8,3"));
  }

  @Test
  void anOutputKeepsItsNamesButNotItsSizes() {
    String y = graph.op("Slice", graph.input("x", type("n,m,3")), ints(1, 1), ints(5, 5));
    assertThat(infer(y, Map.of(y, "rows,4,depth"))).isEqualTo("[rows,?,3]");
  }

  @Test
  void declarationsServeForAnUnknownOperator() {
    String y = graph.op("Relu", custom(graph.input("x", type("batch,3"))));
    assertThat(infer(y)).isEqualTo("none");
    assertThat(infer(y, Map.of("c", "batch,7"))).isEqualTo("[batch,7]");
    assertThat(infer(y, Map.of("c", "1,7"))).as("looks traced").isEqualTo("[?,?]");
  }

  @Test
  void oneStaleDeclarationDiscreditsTheOthers() {
    String x = graph.input("x", 8, 3);
    String y = custom(x);
    String later = graph.op("Relu", x);
    assertThat(infer(y, Map.of(y, "1,7", later, "8,3"))).isEqualTo("[1,7]");
    assertThat(infer(y, Map.of(y, "1,7", later, "1,3"))).isEqualTo("[?,?]");
  }

  private static Attribute branch(String op, String operand) {
    GraphBuilder body = new GraphBuilder(17);
    return new Attribute.Subgraph(body.build(body.op(op, operand)).graph());
  }

  @Test
  void ifGivesWhatItsPossibleBranchesShare() {
    String x = graph.input("x", type("n,3,5"));
    Map<String, Attribute> branches =
        Map.of("then_branch", branch("Relu", x), "else_branch", branch("Transpose", x));
    assertThat(infer(graph.op("If", branches, graph.op("Equal", size(x, 0), ints(1)))))
        .isEqualTo("[?,3,?]");
    assertThat(infer(graph.op("If", branches, graph.op("Equal", size(x, 1), ints(1)))))
        .isEqualTo("[5,3,n]");
  }

  /** Most of these graphs are invalid, which must never make inference throw. */
  @Test
  void randomGraphsNeverThrow() {
    List<String> ops =
        Notation.split(
                """
                Add Attention Cast Concat ConstantOfShape Conv ConvTranspose DepthToSpace Div Einsum
                Equal Expand Flatten Gather GatherND Gemm If LayerNormalization LSTM MatMul MaxPool
                Mod Mul OneHot Pad Range ReduceProd Reshape Resize Shape Slice Split Squeeze Tile
                TopK Transpose Unsqueeze Where
                """,
                "\\s")
            .toList();
    List<String> settings =
        Notation.split(
                """
                - - - axis=-1 axis=2 axis=x axes=[0] to=6 to=99 kernel_shape=[2] perm=[1,0] start=-9
                equation=i...,.j->...k equation=ij->ji pads=[1] blocksize=2 batch_dims=-3
                """,
                "\\s")
            .toList();
    long[] numbers = {0, 0, 1, 1, 2, 3, -1, -2, Long.MAX_VALUE, Long.MIN_VALUE};
    Random random = new Random(1);
    List<String> pool = new ArrayList<>();
    for (String dims : List.of("", "0", "2", "n,2", "2,3,4", "n,4,?,2", "1,1,1")) {
      pool.add(graph.input("x" + dims, type(dims)));
    }
    for (int i = 0; i < 30; i++) {
      long[] values = random.ints(i % 5, 0, numbers.length).mapToLong(k -> numbers[k]).toArray();
      pool.add(ints(values));
    }
    int leaves = pool.size();
    for (int i = 0; i < 30_000; i++) {
      String[] operands =
          LongStream.range(0, random.nextInt(6))
              .mapToObj(_ -> pool.get(random.nextInt(random.nextBoolean() ? leaves : pool.size())))
              .toArray(String[]::new);
      String setting = settings.get(random.nextInt(settings.size()));
      pool.add(graph.op(ops.get(random.nextInt(ops.size())), attributes(setting), operands));
    }
    assertThat(ShapeInference.infer(graph.build()).graph().types().values())
        .filteredOn(type -> type.dims().isPresent())
        .hasSizeGreaterThan(3000)
        .flatMap(type -> type.dims().orElseThrow())
        .noneMatch(dim -> dim instanceof Dim.Fixed(long size) && size < 0);
  }
}
