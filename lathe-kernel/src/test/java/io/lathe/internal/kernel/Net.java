package io.lathe.internal.kernel;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;

/** Writes small networks with seeded weights and inputs whose values stay near 1. */
public final class Net {
  public final Random random;
  private final GraphBuilder builder;
  private final Map<String, Tensor> inputs = new LinkedHashMap<>();
  private int nodes;

  public Net(long seed, int opset) {
    this.random = new Random(seed);
    this.builder = new GraphBuilder(opset);
  }

  public Net(long seed) {
    this(seed, 20);
  }

  public String input(long... dims) {
    return input(noise(1, 0, dims));
  }

  public String input(Tensor value) {
    return input(value, value.type());
  }

  public String input(Tensor value, TensorType declared) {
    String name = "in" + inputs.size();
    inputs.put(name, value);
    return builder.input(name, declared);
  }

  public String bytes(long... dims) {
    Tensor value = Tensor.zeros(DataType.UINT8, Shape.of(dims));
    byte[] bytes = new byte[(int) value.shape().size()];
    random.nextBytes(bytes);
    value.data().asByteBuffer().put(bytes);
    return input(value);
  }

  public Tensor noise(double scale, double mean, long... dims) {
    float[] values = new float[(int) Shape.of(dims).size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = (float) (mean + scale * Math.sqrt(3) * (2 * random.nextDouble() - 1));
    }
    return Tensor.of(Shape.of(dims), values);
  }

  public String weight(double scale, long... dims) {
    return builder.constant(noise(scale, 0, dims));
  }

  public String scalar(float value) {
    return builder.constant(Tensor.of(Shape.of(), value));
  }

  public String constant(Tensor value) {
    return builder.constant(value);
  }

  public String longs(long... values) {
    return builder.constant(Tensor.ofLongs(Shape.of(values.length), values));
  }

  public String op(String op, String... operands) {
    return builder.op(op, operands);
  }

  /** Attributes are written as in {@code "strides=2,2 alpha=0.5 mode=text"}. */
  public String with(String op, String attributes, String... operands) {
    return builder.op(op, parse(attributes), operands);
  }

  /** The same for an operator outside the standard. A network has each at most once. */
  public String inDomain(String domain, String op, String attributes, String... operands) {
    return builder.add(new Node(op, domain, op, List.of(operands), List.of(op), parse(attributes)));
  }

  /** Adds a node with several outputs. An operator of another domain has that in front. */
  public List<String> many(String operator, int outputs, String attributes, String... operands) {
    int dot = operator.lastIndexOf('.');
    String name = "many" + nodes++;
    List<String> values = IntStream.range(0, outputs).mapToObj(i -> name + "_" + i).toList();
    String domain = operator.substring(0, Math.max(0, dot));
    builder.add(
        new Node(
            name,
            domain,
            operator.substring(dot + 1),
            List.of(operands),
            values,
            parse(attributes)));
    return values;
  }

  public String named(String name, String x) {
    return builder.add(new Node(name, "", "Identity", List.of(x), List.of(name), Map.of()));
  }

  public List<String> split(String x, int axis, long... sizes) {
    List<String> outputs = new ArrayList<>();
    Arrays.stream(sizes).forEach(_ -> outputs.add(x + "_part" + outputs.size()));
    builder.add(
        new Node(
            x + "_split", "", "Split", List.of(x, longs(sizes)), outputs, parse("axis=" + axis)));
    return outputs;
  }

  /** A square convolution with a bias, padded to keep the size unless the attributes pad it. */
  public String conv(String x, long channels, long kernel, String attributes) {
    long groups = parse(attributes).get("group") instanceof Attribute.Int(long value) ? value : 1;
    long in = shape(x).dim(1) / groups;
    String filter =
        weight(1 / Math.sqrt((double) in * kernel * kernel), channels, in, kernel, kernel);
    String pads = attributes.contains("pad") ? "" : " pads=" + (kernel / 2 + ",").repeat(4);
    return with("Conv", attributes + pads, x, filter, weight(0.3, channels));
  }

  public String conv(String x, long channels, long kernel) {
    return conv(x, channels, kernel, "");
  }

  public String depthwise(String x, long kernel, String attributes) {
    return conv(x, shape(x).dim(1), kernel, attributes + " group=" + shape(x).dim(1));
  }

  public String linear(String x, long width) {
    long in = shape(x).dim(1);
    return with(
        "Gemm", "transB=1", x, weight(1 / Math.sqrt((double) in), width, in), weight(0.3, width));
  }

  public String batchNorm(String x) {
    long channels = shape(x).dim(1);
    String variance = builder.constant(noise(0.2, 1, channels));
    String scale = builder.constant(noise(0.2, 1, channels));
    return op(
        "BatchNormalization", x, scale, weight(0.3, channels), weight(0.3, channels), variance);
  }

  public String silu(String x) {
    return op("Mul", x, op("Sigmoid", x));
  }

  public String concat(String... parts) {
    return with("Concat", "axis=1", parts);
  }

  /** Returns a value's shape for the sample inputs. */
  public Shape shape(String value) {
    OnnxModel model = builder.build(value);
    Map<String, TensorType> types = new LinkedHashMap<>();
    inputs.forEach((name, tensor) -> types.put(name, tensor.type()));
    OnnxModel typed = ShapeInference.infer(model.withGraph(model.graph().withTypes(types)));
    return typed.graph().type(value).flatMap(TensorType::shape).orElseThrow();
  }

  public ModelCase build(String name, String... outputs) {
    return new ModelCase(name, ShapeInference.infer(builder.build(outputs)), inputs);
  }

  private static Map<String, Attribute> parse(String attributes) {
    Map<String, Attribute> parsed = new LinkedHashMap<>();
    for (String pair : attributes.split(" ", -1)) {
      if (!pair.isEmpty()) {
        int equals = pair.indexOf('=');
        parsed.put(pair.substring(0, equals), attribute(pair.substring(equals + 1)));
      }
    }
    return parsed;
  }

  private static Attribute attribute(String text) {
    if (text.contains(",") && !Character.isLetter(text.charAt(0))) {
      return Attribute.ints(
          Arrays.stream(text.split(",", -1))
              .filter(s -> !s.isEmpty())
              .mapToLong(Long::parseLong)
              .toArray());
    }
    if (Character.isLetter(text.charAt(0))) {
      return new Attribute.Text(text);
    }
    return text.contains(".")
        ? new Attribute.Real(Float.parseFloat(text))
        : new Attribute.Int(Long.parseLong(text));
  }
}
