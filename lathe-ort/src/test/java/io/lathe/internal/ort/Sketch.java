package io.lathe.internal.ort;

import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;
import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.model.Model;
import io.lathe.model.Signature;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** A small model under construction, with seeded weights, and its comparison with the oracle. */
final class Sketch {
  static final Rewriter REWRITER = new Rewriter(new OrtEvaluator());

  final Random random;
  private final GraphBuilder builder;
  private final Map<String, Tensor> samples = new LinkedHashMap<>();
  private final Map<String, Tensor> defaults = new LinkedHashMap<>();
  private int names;

  Sketch() {
    this(17, 1);
  }

  Sketch(int opset, long seed) {
    builder = new GraphBuilder(opset);
    random = new Random(seed);
  }

  static Map<String, Attribute> with(String key, long value) {
    return Map.of(key, new Attribute.Int(value));
  }

  static Map<String, Attribute> withList(String key, long... values) {
    return Map.of(key, Attribute.ints(values));
  }

  static Tensor bool(boolean value) {
    Tensor tensor = Tensor.zeros(DataType.BOOL, Shape.of());
    tensor.data().fill((byte) (value ? 1 : 0));
    return tensor;
  }

  static Tensor half(Tensor floats) {
    Tensor tensor = Tensor.zeros(DataType.FLOAT16, floats.shape());
    float[] values = floats.toFloats();
    for (int i = 0; i < values.length; i++) {
      tensor.data().setAtIndex(JAVA_SHORT_UNALIGNED, i, Float.floatToFloat16(values[i]));
    }
    return tensor;
  }

  static Node node(String op, String output, String... inputs) {
    return new Node(output + "_node", "", op, List.of(inputs), List.of(output), Map.of());
  }

  /** Returns a branch whose result is the float32 output of its last node. */
  static Attribute branch(Node... nodes) {
    String result = nodes[nodes.length - 1].output();
    Map<String, TensorType> types =
        Map.of(result, new TensorType(DataType.FLOAT32, Optional.empty()));
    return new Attribute.Subgraph(
        new Graph(result, List.of(), List.of(result), List.of(nodes), Map.of(), types, Map.of()));
  }

  static List<String> ops(Rewriter.Result result) {
    return result.model().graph().nodes().stream().map(Node::op).toList();
  }

  Tensor uniform(double low, double high, long... dims) {
    float[] values = new float[(int) Shape.of(dims).size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = (float) random.nextDouble(low, high);
    }
    return Tensor.of(Shape.of(dims), values);
  }

  String input(long... dims) {
    return input(uniform(-1, 1, dims));
  }

  String input(Tensor sample) {
    return input(sample.type(), sample);
  }

  String input(TensorType type, Tensor sample) {
    String name = "x" + samples.size();
    samples.put(name, sample);
    return builder.input(name, type);
  }

  /** Declares an input whose first axis is open. */
  String batchInput(long... dims) {
    Tensor sample = uniform(-1, 1, dims);
    List<Dim> open = new ArrayList<>(sample.type().dims().orElseThrow());
    open.set(0, new Dim.Symbol("batch"));
    return input(TensorType.of(DataType.FLOAT32, open), sample);
  }

  /** Declares an input with a default, which the sample overrides. */
  String overridable(long... dims) {
    String name = input(dims);
    defaults.put(name, uniform(-1, 1, dims));
    return name;
  }

  String constant(Tensor value) {
    return builder.constant(value);
  }

  String weights(long... dims) {
    return constant(uniform(-1, 1, dims));
  }

  String positive(long... dims) {
    return constant(uniform(0.5, 1.5, dims));
  }

  String scalar(float value) {
    return constant(Tensor.of(Shape.of(), value));
  }

  String longs(long... values) {
    return constant(Tensor.ofLongs(Shape.of(values.length), values));
  }

  String op(String op, String... operands) {
    return builder.op(op, operands);
  }

  String op(String op, Map<String, Attribute> attributes, String... operands) {
    return builder.op(op, attributes, operands);
  }

  /** Adds a node with several outputs. */
  List<String> op(String op, int outputs, Map<String, Attribute> attributes, String... operands) {
    String name = op + "_multi" + names++;
    List<String> values = IntStream.range(0, outputs).mapToObj(i -> name + "_" + i).toList();
    builder.add(new Node(name, "", op, List.of(operands), values, attributes));
    return values;
  }

  String add(Node node) {
    return builder.add(node);
  }

  String batchNorm(String x, long channels) {
    return op(
        "BatchNormalization",
        x,
        positive(channels),
        weights(channels),
        weights(channels),
        positive(channels));
  }

  String branchOn(String condition, Attribute then, Attribute otherwise) {
    return op(
        "If", new TreeMap<>(Map.of("then_branch", then, "else_branch", otherwise)), condition);
  }

  Map<String, Tensor> samples() {
    return samples;
  }

  Map<String, Shape> shapes() {
    return OrtPlan.shapesOf(samples);
  }

  OnnxModel build(String... outputs) {
    OnnxModel model = builder.build(outputs);
    Graph graph = model.graph();
    Map<String, Tensor> initializers = new LinkedHashMap<>(graph.initializers());
    initializers.putAll(defaults);
    return ShapeInference.infer(model.withGraph(graph.withInputs(graph.inputs(), initializers)));
  }

  Model model(String... outputs) {
    return Model.of(build(outputs));
  }

  /** Rewrites the model, and checks its signature and its results against the original's. */
  Rewriter.Result rewritten(String... outputs) {
    OnnxModel model = build(outputs);
    Rewriter.Result result = REWRITER.rewrite(model);
    assertThat(Signature.of(result.model().graph())).isEqualTo(Signature.of(model.graph()));
    assertAgree(run(result.model(), samples), run(model, samples));
    return result;
  }

  /** Specializes the model for the samples, and checks its results against the original's. */
  Rewriter.Result specialized(String... outputs) {
    OnnxModel model = build(outputs);
    Rewriter.Result result = REWRITER.specialize(model, shapes());
    assertAgree(run(result.model(), samples), run(model, samples));
    return result;
  }

  static Map<String, Tensor> run(OnnxModel model, Map<String, Tensor> inputs) {
    try (Runner oracle = new Runner(Model.of(model), SessionSettings.UNOPTIMIZED.withThreads(1))) {
      return oracle.run(inputs);
    }
  }

  static void assertAgree(Map<String, Tensor> actual, Map<String, Tensor> expected) {
    assertThat(actual.keySet()).containsExactlyElementsOf(expected.keySet());
    expected.forEach(
        (name, want) -> {
          Tensor got = actual.get(name);
          assertThat(got.type()).as(name).isEqualTo(want.type());
          double error = 0;
          double norm = 0;
          for (long i = 0; i < want.shape().size(); i++) {
            if (Double.isFinite(want.getDouble(i))) {
              error = Math.hypot(error, got.getDouble(i) - want.getDouble(i));
              norm = Math.hypot(norm, want.getDouble(i));
            } else {
              assertThat(Double.compare(got.getDouble(i), want.getDouble(i))).as(name).isZero();
            }
          }
          double tolerance = want.dataType() == DataType.FLOAT16 ? 2e-3 : 2e-5;
          assertThat(error).as(name).isLessThanOrEqualTo(tolerance * norm);
        });
  }

  static void assertDeclined(Rewriter.Result result, String rule, String reason) {
    assertThat(result.declined())
        .anySatisfy(
            declined -> {
              assertThat(declined.rule()).isEqualTo(rule);
              assertThat(declined.reason()).contains(reason);
            });
  }
}
