package io.lathe.internal.demo;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.DoubleSupplier;

/**
 * A small seeded classifier with one block from each common family of CNNs. It takes {@code image},
 * float32[batch,3,128,128], and gives {@code logits}, float32[batch,16].
 */
public final class DemoModel {
  private static final int CLASSES = 16;

  private final GraphBuilder graph = new GraphBuilder(17);
  private final Random random = new Random(2024);

  private DemoModel() {}

  /** A value and its number of channels. */
  private record Features(String value, int channels) {}

  public static Model create() {
    return new DemoModel().build();
  }

  /** Returns seeded calls, spread like those that the optimizer makes up for this model. */
  public static List<Map<String, Tensor>> calibration() {
    Random random = new Random(2025);
    Shape shape = Shape.of(1, 3, 128, 128);
    List<Map<String, Tensor>> calls = new ArrayList<>();
    for (int i = 0; i < 8; i++) {
      calls.add(Map.of("image", Tensor.of(shape, floats(shape, random::nextGaussian))));
    }
    return calls;
  }

  private Model build() {
    List<Dim> dims =
        List.of(new Dim.Symbol("batch"), new Dim.Fixed(3), new Dim.Fixed(128), new Dim.Fixed(128));
    Features image = new Features(graph.input("image", TensorType.of(DataType.FLOAT32, dims)), 3);
    Features stem = relu(normalized("stem", image, 32, 3, 2, 1));
    Features wide = relu(normalized("widen", maxPool(stem), 64, 3, 1, 1));
    Features residual = residual(wide);
    Features inverted = invertedResidual(residual);
    String both = op("concat", "Concat", axis(), residual.value(), inverted.value());
    Features head = relu(normalized("head", new Features(both, 128), 128, 3, 2, 1));
    String pooled = op("pool", "GlobalAveragePool", Map.of(), head.value());
    List<String> operands =
        List.of(
            op("flatten", "Flatten", axis(), pooled),
            weights(CLASSES, head.channels()),
            uniform(CLASSES, -0.1, 0.1));
    Map<String, Attribute> transposed = Map.of("transB", new Attribute.Int(1));
    graph.add(new Node("classifier", "", "Gemm", operands, List.of("logits"), transposed));
    return Model.of(ShapeInference.infer(graph.build("logits")));
  }

  private Features residual(Features x) {
    Features inner = relu(normalized("residual.1", x, x.channels(), 3, 1, 1));
    return relu(
        binary("residual.add", "Add", normalized("residual.2", inner, x.channels(), 3, 1, 1), x));
  }

  private Features invertedResidual(Features x) {
    int width = 4 * x.channels();
    Features expanded = silu(normalized("inverted.expand", x, width, 1, 1, 1));
    Features mixed = silu(normalized("inverted.depthwise", expanded, width, 3, 1, width));
    Features mean = unary("inverted.mean", "GlobalAveragePool", mixed);
    Features squeezed = silu(biased("inverted.squeeze", mean, x.channels() / 4));
    Features gate = unary("inverted.gate", "Sigmoid", biased("inverted.excite", squeezed, width));
    Features gated = binary("inverted.scale", "Mul", mixed, gate);
    Features projected = normalized("inverted.project", gated, x.channels(), 1, 1, 1);
    return binary("inverted.add", "Add", projected, x);
  }

  /** A convolution and a BatchNorm. */
  private Features normalized(
      String name, Features x, int channels, int kernel, int stride, int groups) {
    Map<String, Attribute> attributes =
        Map.of(
            "kernel_shape", Attribute.ints(kernel, kernel),
            "strides", Attribute.ints(stride, stride),
            "pads", Attribute.ints(kernel / 2, kernel / 2, kernel / 2, kernel / 2),
            "group", new Attribute.Int(groups));
    String filter = weights(channels, x.channels() / groups, kernel, kernel);
    String normalized =
        op(
            name + ".bn",
            "BatchNormalization",
            Map.of(),
            op(name + ".conv", "Conv", attributes, x.value(), filter),
            uniform(channels, 0.7, 1.1),
            uniform(channels, -0.1, 0.2),
            uniform(channels, -0.1, 0.1),
            uniform(channels, 0.8, 1.2));
    return new Features(normalized, channels);
  }

  private Features biased(String name, Features x, int channels) {
    String filter = weights(channels, x.channels(), 1, 1);
    String bias = uniform(channels, -0.2, 0.2);
    Map<String, Attribute> attributes = Map.of("kernel_shape", Attribute.ints(1, 1));
    return new Features(op(name, "Conv", attributes, x.value(), filter, bias), channels);
  }

  private Features maxPool(Features x) {
    Map<String, Attribute> window =
        Map.of(
            "kernel_shape", Attribute.ints(3, 3),
            "strides", Attribute.ints(2, 2),
            "pads", Attribute.ints(1, 1, 1, 1));
    return new Features(op("maxpool", "MaxPool", window, x.value()), x.channels());
  }

  private Features relu(Features x) {
    return unary(x.value() + ".relu", "Relu", x);
  }

  private Features silu(Features x) {
    return binary(x.value() + ".silu", "Mul", x, unary(x.value() + ".sigmoid", "Sigmoid", x));
  }

  private Features unary(String name, String op, Features x) {
    return new Features(op(name, op, Map.of(), x.value()), x.channels());
  }

  private Features binary(String name, String op, Features a, Features b) {
    return new Features(op(name, op, Map.of(), a.value(), b.value()), a.channels());
  }

  private String op(String name, String op, Map<String, Attribute> attributes, String... inputs) {
    // Map.of's order changes from run to run, and the file should not.
    var sorted = new TreeMap<>(attributes);
    return graph.add(new Node(name, "", op, List.of(inputs), List.of(name), sorted));
  }

  private static Map<String, Attribute> axis() {
    return Map.of("axis", new Attribute.Int(1));
  }

  /** He initialization, which keeps the activations of order 1 from layer to layer. */
  private String weights(long... dims) {
    Shape shape = Shape.of(dims);
    double deviation = Math.sqrt(2.0 * (double) shape.dim(0) / (double) shape.size());
    return constant(shape, () -> deviation * random.nextGaussian());
  }

  private String uniform(int size, double low, double high) {
    return constant(Shape.of(size), () -> random.nextDouble(low, high));
  }

  private String constant(Shape shape, DoubleSupplier source) {
    return graph.constant(Tensor.of(shape, floats(shape, source)));
  }

  private static float[] floats(Shape shape, DoubleSupplier source) {
    float[] values = new float[(int) shape.size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = (float) source.getAsDouble();
    }
    return values;
  }
}
