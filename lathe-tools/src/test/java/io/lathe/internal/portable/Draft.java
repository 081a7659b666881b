package io.lathe.internal.portable;

import static io.lathe.tensor.DataType.FLOAT16;
import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.equivalence.EquivalenceCheck;
import io.lathe.internal.equivalence.EquivalenceVerdict;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.precision.HalfPrecision;
import io.lathe.internal.precision.Rounding;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.model.Model;
import io.lathe.plan.Precision;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;

/** A model under construction, on rows of {@link #WIDTH} values, with one call's inputs. */
final class Draft {
  static final int WIDTH = 8;

  final GraphBuilder graph;
  final Random random;
  private final int opset;
  private final Map<String, Tensor> sample = new LinkedHashMap<>();

  Draft(int opset, long seed) {
    this.graph = new GraphBuilder(opset);
    this.random = new Random(seed);
    this.opset = opset;
  }

  Tensor noise(double size, long... dims) {
    float[] values = new float[(int) Shape.of(dims).size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = (float) (size * random.nextGaussian());
    }
    return Tensor.of(Shape.of(dims), values);
  }

  String input(String name, Tensor value) {
    sample.put(name, value);
    return graph.input(name, value.type());
  }

  /** Returns a square input whose values are about this size. */
  String x(double size) {
    return input("x" + sample.size(), noise(size, WIDTH, WIDTH));
  }

  /** Returns an int64 mask whose first row is all zeros, and whose others are padded. */
  String mask() {
    long[] mask = new long[WIDTH * WIDTH];
    for (int i = 0; i < mask.length; i++) {
      mask[i] = i % WIDTH < i / WIDTH ? 1 : 0;
    }
    return input("mask" + sample.size(), Tensor.ofLongs(Shape.of(WIDTH, WIDTH), mask));
  }

  String op(String op, String... operands) {
    return graph.op(op, operands);
  }

  String scalar(float value) {
    return graph.constant(Tensor.of(Shape.of(), value));
  }

  String longs(long... values) {
    return graph.constant(Tensor.ofLongs(Shape.of(values.length), values));
  }

  String linear(String x) {
    return op("MatMul", x, graph.constant(noise(1 / Math.sqrt(WIDTH), WIDTH, WIDTH)));
  }

  String cast(String x, DataType type) {
    return graph.op("Cast", Map.of("to", new Attribute.Int(type.onnxCode())), x);
  }

  String rowMean(String x) {
    return opset >= 18
        ? op("ReduceMean", x, longs(-1))
        : graph.op("ReduceMean", Map.of("axes", Attribute.ints(-1)), x);
  }

  CaseSpec call() {
    return new CaseSpec("call", 1, sample, Map.of());
  }

  Model model(String... outputs) {
    return Model.of(ShapeInference.infer(graph.build(outputs)));
  }

  HalfPrecision.Summary converted(String... outputs) {
    return converted(model(outputs));
  }

  /**
   * Converts by the graph alone, with no help from measured ranges, and checks the signature, the
   * Casts, and the results when every FP16 value is really rounded.
   */
  HalfPrecision.Summary converted(Model model) {
    HalfPrecision.Result result = HalfPrecision.convert(model.onnx(), Set.of());
    Model half = Model.of(result.model());
    assertThat(half.signature()).isEqualTo(model.signature());
    assertNoNeedlessCast(half.onnx().graph(), model.onnx().graph());
    EquivalenceVerdict verdict =
        new EquivalenceCheck(model, List.of(Case.resolve(call(), model, _ -> {})), List.of())
            .judge(
                List.of(half, Model.of(Rounding.enforced(half.onnx()))),
                Precision.FP16,
                Tolerance.DEFAULT);
    assertThat(verdict.inputs()).isPositive();
    return result.summary();
  }

  private static void assertNoNeedlessCast(Graph graph, Graph original) {
    Set<String> own = new HashSet<>(original.nodes().stream().map(Node::name).toList());
    Set<String> read = new HashSet<>(graph.outputs());
    graph.nodes().forEach(node -> read.addAll(node.inputs()));
    graph.nodes().forEach(node -> read.addAll(Subgraphs.captures(node)));
    Set<String> touched = new HashSet<>();
    for (Node cast : graph.nodes().stream().filter(node -> node.is("Cast")).toList()) {
      DataType from = graph.type(cast.input(0)).orElseThrow().dataType();
      assertThat(from == FLOAT16 && cast.intAttribute("to", 0) == FLOAT16.onnxCode()).isFalse();
      if (!own.contains(cast.name())) {
        assertThat(read).contains(cast.output());
        assertThat(graph.constant(cast.input(0))).isEmpty();
        assertThat(touched.add(cast.input(0))).as("%s repeats or undoes another", cast).isTrue();
        touched.add(cast.output());
      }
    }
  }
}
