package io.lathe.internal.kernel;

import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** Small networks, of odd sizes, that between them reach every kernel and every kind of fusion. */
public final class Cases {
  private final List<ModelCase> all = new ArrayList<>();

  private Cases() {}

  public static List<ModelCase> all() {
    Cases cases = new Cases();
    cases.convolutions();
    cases.blocks();
    cases.products();
    cases.poolsAndReductions();
    cases.chains();
    cases.movements();
    cases.all.addAll(TransformerCases.all());
    cases.decoders();
    cases.all.addAll(PackedCases.all());
    cases.all.addAll(PrimitiveCases.all());
    cases.all.addAll(LayoutCases.all());
    return cases.all;
  }

  public static ModelCase named(String name) {
    return all().stream().filter(each -> each.name().equals(name)).findFirst().orElseThrow();
  }

  private void add(String name, Function<Net, String> body) {
    addMany(name, net -> List.of(body.apply(net)));
  }

  private void addMany(String name, Function<Net, List<String>> body) {
    Net net = new Net(name.hashCode());
    all.add(net.build(name, body.apply(net).toArray(String[]::new)));
  }

  /** Returns an image that a kernel has written, and so is in the plan's own type and layout. */
  static String image(Net n, long... dims) {
    return n.with("MaxPool", "kernel_shape=1,1", n.input(dims));
  }

  private void convolutions() {
    add("stem 7x7", n -> n.op("Relu", n.conv(n.input(2, 3, 21, 37), 40, 7, "strides=2,2")));
    add(
        "stem on bytes",
        n -> {
          String pixels = n.op("Div", n.with("Cast", "to=1", n.bytes(1, 3, 11, 19)), n.scalar(255));
          return n.op("HardSwish", n.conv(n.op("Sub", pixels, n.weight(0.5, 3, 1, 1)), 16, 3));
        });
    add("stem on grey", n -> n.conv(n.input(1, 1, 9, 18), 8, 3, "dilations=2,2 pads=2,0,1,2"));
    add(
        "3x3 with residual",
        n -> {
          String x = image(n, 2, 24, 7, 9);
          return n.op("Relu", n.op("Add", n.conv(x, 24, 3), x));
        });
    add(
        "strided and dilated",
        n -> n.conv(image(n, 3, 16, 9, 8), 40, 3, "strides=2,1 dilations=1,2 pads=0,2,1,1"));
    add("strided 1x1", n -> n.op("Tanh", n.conv(image(n, 2, 16, 9, 7), 72, 1, "strides=2,2")));
    add(
        "1x1 with clip",
        n -> {
          String wide = n.op("Mul", image(n, 1, 40, 13, 11), n.scalar(5));
          return n.op("Clip", n.conv(n.depthwise(wide, 1, ""), 104, 1), n.scalar(0), n.scalar(6));
        });
    add("deep and narrow", n -> n.op("Relu", n.conv(image(n, 1, 136, 3, 5), 32, 3)));
    add("odd channels", n -> n.op("Sigmoid", n.conv(n.conv(n.input(2, 5, 6, 7), 7, 3), 3, 1)));
    add(
        "grouped",
        n ->
            n.op(
                "Relu",
                n.conv(image(n, 2, 32, 6, 5), 48, 3, "group=2 auto_pad=SAME_UPPER strides=2,2")));
    add("depthwise 3x3", n -> n.silu(n.depthwise(image(n, 2, 24, 9, 11), 3, "")));
    add(
        "depthwise 5x5 strided",
        n -> n.depthwise(image(n, 1, 12, 15, 14), 5, "strides=2,2 pads=1,1,2,2"));
    add(
        "depthwise dilated",
        n -> n.depthwise(image(n, 2, 6, 8, 9), 3, "dilations=2,3 pads=2,3,2,3"));
    add(
        "one spatial axis",
        n -> {
          String first =
              n.with("Conv", "pads=2,1 strides=2,", n.input(2, 8, 19), n.weight(0.2, 16, 8, 4));
          return n.with("MaxPool", "kernel_shape=2,", n.op("Relu", first));
        });
    add(
        "filter as an input",
        n -> n.op("Conv", image(n, 1, 8, 6, 5), n.input(n.noise(0.1, 0, 16, 8, 3, 3))));
  }

  private void blocks() {
    add(
        "squeeze and excite",
        n -> {
          String x = n.silu(n.depthwise(n.silu(n.conv(image(n, 3, 16, 5, 7), 48, 1)), 3, ""));
          String gate = n.conv(n.silu(n.conv(n.op("GlobalAveragePool", x), 6, 1)), 48, 1);
          return n.conv(n.op("Mul", n.op("Sigmoid", gate), x), 16, 1);
        });
    add(
        "dense block",
        n -> {
          List<String> features = new ArrayList<>(List.of(image(n, 2, 16, 5, 6)));
          for (int layer = 0; layer < 3; layer++) {
            String joined = n.op("Relu", n.batchNorm(n.concat(features.toArray(String[]::new))));
            features.add(n.conv(n.op("Relu", n.conv(joined, 16, 1)), 8, 3));
          }
          String joined = n.op("Relu", n.batchNorm(n.concat(features.toArray(String[]::new))));
          return n.linear(n.op("Flatten", n.op("GlobalAveragePool", joined)), 10);
        });
    addMany(
        "shared and repeated parts",
        n -> {
          String x = image(n, 1, 8, 4, 5);
          String a = n.conv(x, 5, 1);
          String b = n.op("Relu", n.conv(x, 8, 3));
          String inner = n.concat(a, b);
          return List.of(n.conv(n.concat(inner, x, a, a, a, a), 8, 1), b, n.concat(b, a), inner);
        });
    add(
        "classifier",
        n -> {
          String x = n.with("AveragePool", "kernel_shape=1,1", n.conv(image(n, 3, 8, 3, 3), 16, 3));
          return n.op("Softmax", n.linear(n.op("Relu", n.linear(n.op("Flatten", x), 48)), 37));
        });
  }

  private void products() {
    add(
        "gemm with every option",
        n ->
            n.with(
                "Gemm",
                "transA=1 alpha=0.5 beta=2.0",
                n.input(24, 5),
                n.weight(0.2, 24, 16),
                n.input(5, 1)));
    add(
        "matmul of sequences",
        n -> {
          String x = n.op("Abs", n.input(2, 9, 32));
          String hidden =
              n.op(
                  "Gelu", n.op("Add", n.op("MatMul", x, n.weight(0.2, 32, 56)), n.weight(0.3, 56)));
          return n.op(
              "Add",
              x,
              n.op("Add", n.weight(0.3, 32), n.op("MatMul", hidden, n.weight(0.1, 56, 32))));
        });
    add("matmul of inputs", n -> n.op("MatMul", n.input(7), n.input(7, 3)));
  }

  private void poolsAndReductions() {
    addMany(
        "pools",
        n -> {
          String x = image(n, 2, 16, 10, 7);
          return List.of(
              n.with(
                  "MaxPool",
                  "kernel_shape=3,3 strides=2,2 pads=1,1,1,1",
                  n.op("Neg", n.op("Abs", x))),
              n.with("MaxPool", "kernel_shape=2,2 dilations=2,2 strides=2,2 ceil_mode=1", x),
              n.op("Relu", n.with("AveragePool", "kernel_shape=3,2 pads=1,0,1,1", x)),
              n.with(
                  "AveragePool",
                  "kernel_shape=3,3 strides=2,2 pads=1,1,1,1 count_include_pad=1 ceil_mode=1",
                  x),
              n.with("AveragePool", "kernel_shape=7,6", n.input(1, 3, 8, 9)));
        });
    addMany(
        "reductions",
        n -> {
          String x = image(n, 3, 40, 9, 5);
          return List.of(
              n.op("ReduceMean", x, n.longs(-1, -2)),
              n.op("GlobalMaxPool", n.op("Neg", n.op("Exp", x))),
              n.op("Sqrt", n.with("ReduceSum", "keepdims=0", n.op("Abs", x), n.longs(1))),
              n.op("ReduceMin", x, n.longs(0, 2)),
              n.with("ReduceMax", "keepdims=0", x),
              n.with("LogSoftmax", "axis=1", x));
        });
  }

  private void decoders() {
    addMany(
        "transposed convolutions",
        n -> {
          String x = image(n, 2, 8, 5, 4);
          return List.of(
              n.op(
                  "Relu",
                  n.with(
                      "ConvTranspose",
                      "strides=2,2",
                      x,
                      n.weight(0.3, 8, 16, 2, 2),
                      n.weight(0.3, 16))),
              n.with(
                  "ConvTranspose",
                  "strides=2,1 pads=2,1,0,1 output_padding=1,0",
                  x,
                  n.weight(0.2, 8, 3, 3, 4)),
              n.with(
                  "ConvTranspose",
                  "strides=3,1 group=8",
                  x,
                  n.weight(0.5, 8, 1, 2, 3),
                  n.weight(0.3, 8)));
        });
    addMany(
        "transposed convolutions in groups",
        n -> {
          String x = image(n, 2, 16, 5, 4);
          String y = n.op("Relu", image(n, 2, 6, 3, 3));
          return List.of(
              n.op(
                  "Relu",
                  n.with(
                      "ConvTranspose",
                      "strides=2,1 pads=1,1,1,1 group=2",
                      x,
                      n.weight(0.2, 16, 8, 3, 3),
                      n.weight(0.3, 16))),
              n.with("ConvTranspose", "group=2", y, n.weight(0.3, 6, 5, 2, 3)));
        });
    addMany(
        "resizes",
        n -> {
          String x = image(n, 2, 8, 5, 7);
          String scales = n.constant(Tensor.of(Shape.of(4), 1, 1, 1.7f, 0.6f));
          String sizes = n.longs(2, 8, 10, 9);
          String placed = "coordinate_transformation_mode=";
          return List.of(
              n.with(
                  "Resize",
                  "mode=nearest nearest_mode=floor " + placed + "asymmetric",
                  x,
                  "",
                  "",
                  sizes),
              n.with("Resize", "mode=nearest", x, "", scales),
              n.op("Add", n.with("Resize", "mode=linear", x, "", "", sizes), n.input(2, 8, 10, 9)),
              n.with("Resize", "mode=linear " + placed + "align_corners", x, "", "", sizes),
              n.with("Resize", "mode=linear " + placed + "pytorch_half_pixel", x, "", scales));
        });
  }

  private void chains() {
    addMany(
        "activations",
        n -> {
          String x = n.input(n.noise(3, 0, 2, 3, 4, 6));
          String positive = n.op("Add", n.op("Abs", x), n.scalar(0.5f));
          return Stream.of(
                  Stream.of(
                          "Relu",
                          "Sigmoid",
                          "Tanh",
                          "Erf",
                          "Floor",
                          "Ceil",
                          "Round",
                          "Sign",
                          "Sin",
                          "Cos",
                          "Softplus",
                          "Softsign",
                          "Mish",
                          "HardSwish",
                          "HardSigmoid",
                          "LeakyRelu",
                          "Elu",
                          "Selu")
                      .map(op -> n.op(op, x)),
                  Stream.of("Log", "Sqrt", "Reciprocal").map(op -> n.op(op, positive)),
                  Stream.of(
                      n.with("Gelu", "approximate=tanh", x),
                      n.op("Pow", positive, n.scalar(1.5f)),
                      n.op("Pow", x, n.scalar(2)),
                      n.op("Clip", x, "", n.scalar(1)),
                      n.op("PRelu", x, n.weight(0.5, 3, 1, 1))))
              .flatMap(part -> part)
              .toList();
        });
    addMany(
        "broadcasts and masks",
        n -> {
          String x = n.input(2, 3, 5, 8);
          String y = n.input(3, 1, 8);
          String z = n.input(2, 1, 5, 1);
          String mask = n.op("And", n.op("Less", x, y), n.op("Not", n.op("GreaterOrEqual", z, x)));
          String whole = n.with("Cast", "to=7", n.input(n.noise(100, 0, 2, 3, 5, 8)));
          return List.of(
              n.op("Where", mask, n.op("Mean", x, y, z), n.op("Max", x, y, n.op("Min", y, z))),
              mask,
              n.op("Div", n.op("Sub", whole, n.longs(3)), n.longs(-7)),
              n.op("Sum", y, z));
        });
    add(
        "not a number",
        n -> {
          String x = n.input(Tensor.of(Shape.of(4), Float.NaN, Float.NEGATIVE_INFINITY, -1, 2));
          return n.op("Mul", n.op("Relu", x), n.scalar(3));
        });
  }

  private void movements() {
    addMany(
        "views",
        n -> {
          String x = n.conv(image(n, 2, 8, 6, 8), 24, 1);
          List<String> parts = n.split(x, 1, 8, 16);
          String shuffled =
              n.with("Transpose", "perm=0,2,1,3,4", n.op("Reshape", x, n.longs(2, 3, 8, 6, 8)));
          return List.of(
              n.depthwise(parts.get(1), 3, ""),
              n.conv(parts.get(0), 8, 3),
              n.conv(n.op("Reshape", shuffled, n.longs(2, 24, 6, 8)), 8, 1),
              n.op("Slice", x, n.longs(-2, 1), n.longs(0, 100), n.longs(3, 1), n.longs(-2, 3)),
              n.op("Expand", n.op("Unsqueeze", n.input(3, 5), n.longs(1)), n.longs(3, 4, 5)),
              n.op("Pad", x, n.longs(0, 0, 1, 2, 0, 8, 0, 1), n.scalar(-2)));
        });
    add(
        "channels last from the caller",
        n -> {
          String x = n.with("Transpose", "perm=0,3,1,2", n.input(2, 7, 9, 3));
          return n.with("Transpose", "perm=0,2,3,1", n.conv(n.op("Relu", n.conv(x, 8, 3)), 16, 3));
        });
    addMany(
        "an input as an output",
        n -> {
          String x = n.input(3, 5);
          return List.of(x, n.concat(x, n.op("Neg", x), n.weight(1, 3, 2)));
        });
    add("empty batch", n -> n.op("Relu", n.conv(n.input(0, 8, 4, 4), 8, 3)));
  }

  /** Returns a seeded graph of random operators, shapes and wiring. */
  public static ModelCase random(int seed) {
    return seed % 2 == 0 ? randomImages(seed / 2) : RandomTensorGraph.of(seed / 2);
  }

  private static ModelCase randomImages(int seed) {
    Net n = new Net(seed * 7919L + 1);
    long[] widths = {3, 6, 8, 8, 16, 24, 40};
    List<String> values = new ArrayList<>();
    values.add(
        n.input(
            1 + n.random.nextInt(3),
            widths[n.random.nextInt(5)],
            5 + n.random.nextInt(7),
            5 + n.random.nextInt(7)));
    for (int layer = 0; layer < 8; layer++) {
      String x = values.getLast();
      Shape shape = n.shape(x);
      List<String> sameSize =
          values.stream()
              .filter(v -> n.shape(v).dim(2) == shape.dim(2) && n.shape(v).dim(3) == shape.dim(3))
              .toList();
      String earlier = sameSize.get(n.random.nextInt(sameSize.size()));
      String strides = n.random.nextInt(5) == 0 ? "strides=2,2" : "";
      values.add(
          switch (n.random.nextInt(10)) {
            case 0, 1 ->
                n.conv(
                    x,
                    widths[n.random.nextInt(widths.length)],
                    1 + 2 * n.random.nextInt(2),
                    strides);
            case 2 -> n.depthwise(x, 3, strides);
            case 3 -> n.op("Relu", n.batchNorm(x));
            case 4 -> n.silu(x);
            case 5 -> n.op("Add", n.conv(earlier, shape.dim(1), 1), x);
            case 6 -> n.concat(earlier, x);
            case 7 ->
                n.with(
                    n.random.nextBoolean() ? "MaxPool" : "AveragePool",
                    strides + " kernel_shape=3,3 pads=1,1,1,1",
                    x);
            case 8 -> n.op("Mul", x, n.op("Sigmoid", n.op("GlobalAveragePool", x)));
            default -> n.op("Add", x, n.weight(0.5, shape.dim(3)));
          });
    }
    return n.build("random " + seed, values.getLast(), values.get(1 + n.random.nextInt(7)));
  }
}
