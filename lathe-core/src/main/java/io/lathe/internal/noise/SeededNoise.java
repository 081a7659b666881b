package io.lathe.internal.noise;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Names;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.onnx.LocalFunctions;
import io.lathe.internal.ops.CustomOperator;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.model.Model;
import io.lathe.model.Signature;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Replaces a model's random operators by integer arithmetic on one more input, a seed. The
 * reference and a plan then draw the same noise from the same seed, on any device.
 *
 * <p>Each element's position goes through three rounds of {@code x² + key} modulo a prime. Each
 * stream of numbers has a key of its own, which follows from the seed.
 */
public final class SeededNoise {
  /** The name of the input, an int64 scalar. */
  public static final String SEED = "lathe_seed";

  /** The first opset with Range. */
  private static final int OLDEST_OPSET = 11;

  private static final long PRIME = Integer.MAX_VALUE;
  private static final int ROUNDS = 3;

  private static final Set<String> OPERATORS =
      Set.of("Bernoulli", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike");

  private final Names names;
  private final int opset;

  /** Java specifies its numbers, so one model always gets the same keys. */
  private final Random keys = new Random(1);

  private SeededNoise(OnnxModel model) {
    this.names = new Names(model.graph());
    this.opset = model.opset();
  }

  /** Returns the model with a seed. One that has no use for it stays the very same. */
  public static Model in(Model model) {
    OnnxModel onnx = model.onnx();
    if (!Collections.disjoint(LocalFunctions.operators(onnx), OPERATORS)) {
      onnx = ShapeInference.infer(LocalFunctions.inline(onnx));
    }
    Graph graph = onnx.graph();
    if (onnx.opset() < OLDEST_OPSET
        || !hasAny(graph)
        || CustomOperator.anyIn(onnx)
        || Subgraphs.definitions(graph).contains(SEED)) {
      return model;
    }
    Map<String, TensorType> types = new LinkedHashMap<>(graph.types());
    types.put(SEED, TensorType.of(DataType.INT64, Shape.of()));
    List<String> inputs = Stream.concat(graph.inputs().stream(), Stream.of(SEED)).toList();
    Graph seeded =
        new SeededNoise(onnx)
            .change(graph)
            .withInputs(inputs, graph.initializers())
            .withTypes(types);
    return Model.of(ShapeInference.infer(onnx.withGraph(seeded)));
  }

  /** Returns a call with a seed, if the model takes one and the call has none. */
  public static Map<String, Tensor> complete(Map<String, Tensor> call, Signature model, long seed) {
    if (call.containsKey(SEED) || model.input(SEED).isEmpty()) {
      return call;
    }
    Map<String, Tensor> seeded = new LinkedHashMap<>(call);
    seeded.put(SEED, Tensor.ofLongs(Shape.of(), seed));
    return seeded;
  }

  /** The body of a loop is left alone, as it would get the same noise in each iteration. */
  private static boolean hasAny(Graph graph) {
    return graph.nodes().stream()
        .anyMatch(
            node ->
                isReplaced(node, graph)
                    || (node.is("If")
                        && Subgraphs.of(node).stream().anyMatch(SeededNoise::hasAny)));
  }

  private static boolean isReplaced(Node node, Graph graph) {
    return node.domain().isEmpty()
        && OPERATORS.contains(node.op())
        && (node.hasInput(0) || node.intsAttribute("shape").isPresent())
        && graph.type(node.output()).isPresent();
  }

  private Graph change(Graph graph) {
    List<Node> nodes = new ArrayList<>();
    for (Node node : graph.nodes()) {
      if (isReplaced(node, graph)) {
        new Draw(node, nodes).write(graph.type(node.output()).orElseThrow().dataType());
      } else {
        nodes.add(node.is("If") ? Subgraphs.map(node, this::change) : node);
      }
    }
    return graph.withNodes(nodes);
  }

  /** The nodes that stand for one random operator. */
  private final class Draw {
    private final Node node;
    private final List<Node> nodes;

    Draw(Node node, List<Node> nodes) {
      this.node = node;
      this.nodes = nodes;
    }

    void write(DataType type) {
      String positions = positions();
      String values;
      if (node.is("Bernoulli")) {
        values = op("Less", uniform(positions), cast(node.input(0), DataType.FLOAT32));
      } else if (node.op().startsWith("RandomNormal")) {
        String radius = op("Sqrt", op("Mul", op("Log", uniform(positions)), real(-2)));
        String normal = op("Mul", radius, op("Cos", op("Mul", uniform(positions), real(Math.TAU))));
        values = scaled(normal, node.floatAttribute("scale", 1), node.floatAttribute("mean", 0));
      } else {
        float low = node.floatAttribute("low", 0);
        values = scaled(uniform(positions), node.floatAttribute("high", 1) - low, low);
      }
      nodes.add(new Node(node.name(), "", "Cast", List.of(values), node.outputs(), to(type)));
    }

    private String positions() {
      String shape =
          node.intsAttribute("shape")
              .map(sizes -> constant(Tensor.ofLongs(Shape.of(sizes.length), sizes)))
              .orElseGet(() -> op("Shape", node.input(0)));
      String count =
          node.intsAttribute("shape")
              .map(sizes -> integer(Shape.of(sizes).size()))
              .orElseGet(() -> op("Size", node.input(0)));
      Map<String, Attribute> zeros =
          opset >= 14 ? Map.of("allowzero", new Attribute.Int(1)) : Map.of();
      return op("Reshape", zeros, op("Range", integer(0), count, integer(1)), shape);
    }

    /** Returns the middles of 2²³ equal steps between 0 and 1, all of which a float holds. */
    private String uniform(String positions) {
      String key = affine(op("Mod", SEED, integer(PRIME)));
      String x = affine(positions);
      for (int round = 0; round < ROUNDS; round++) {
        x = op("Mod", op("Add", op("Mul", x, x), key), integer(PRIME));
      }
      String steps = op("Add", cast(op("Div", x, integer(1 << 8)), DataType.FLOAT32), real(0.5));
      // One divisor of 2²³ would pass for a mask, and keep all that follows out of FP16.
      return op("Div", op("Div", steps, real(1 << 12)), real(1 << 11));
    }

    private String affine(String x) {
      String product = op("Mul", x, integer(keys.nextInt(1 << 30) + (1L << 29)));
      return op("Mod", op("Add", product, integer(keys.nextInt(1 << 30))), integer(PRIME));
    }

    private String scaled(String x, float scale, float shift) {
      return op("Add", op("Mul", x, real(scale)), real(shift));
    }

    private String cast(String x, DataType type) {
      return op("Cast", to(type), x);
    }

    private static Map<String, Attribute> to(DataType type) {
      return Map.of("to", new Attribute.Int(type.onnxCode()));
    }

    private String integer(long value) {
      return constant(Tensor.ofLongs(Shape.of(), value));
    }

    private String real(double value) {
      return constant(Tensor.of(Shape.of(), (float) value));
    }

    private String constant(Tensor value) {
      return op("Constant", Map.of("value", new Attribute.Dense(value)));
    }

    private String op(String op, String... operands) {
      return op(op, Map.of(), operands);
    }

    private String op(String op, Map<String, Attribute> attributes, String... operands) {
      String name = names.fresh(node.name() + "/" + op);
      nodes.add(new Node(name, "", op, List.of(operands), List.of(name), attributes));
      return name;
    }
  }
}
