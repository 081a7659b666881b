package io.lathe.internal.kernel;

import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;

/** Networks whose layout operators fold into the kernels around them. */
public final class LayoutCases {
  private LayoutCases() {}

  public static List<ModelCase> all() {
    return List.of(rotary(), windows(), shuffle(), patches(), maskedWindows());
  }

  private static String slice(Net n, String x, long axis, long from, long to, long step) {
    return n.op("Slice", x, n.longs(from), n.longs(to), n.longs(axis), n.longs(step));
  }

  private static String roll(Net n, String x, long axis, long by) {
    return n.with(
        "Concat",
        "axis=" + axis,
        slice(n, x, axis, by, Integer.MAX_VALUE, 1),
        slice(n, x, axis, 0, by, 1));
  }

  private static String reshape(Net n, String x, long... dims) {
    return n.op("Reshape", x, n.longs(dims));
  }

  /** Keys are rotated by their positions, and then repeated for the queries that share them. */
  public static ModelCase rotary() {
    Net n = new Net(1);
    String keys = n.op("MatMul", n.input(2, 5, 16), n.weight(0.25, 16, 64));
    String x = n.with("Transpose", "perm=0,2,1,3", reshape(n, keys, 0, 0, 2, 32));
    String turned =
        n.with(
            "Concat", "axis=3", n.op("Neg", slice(n, x, 3, 16, 32, 1)), slice(n, x, 3, 0, 16, 1));
    String rotated =
        n.op("Add", n.op("Mul", x, n.weight(1, 5, 32)), n.op("Mul", turned, n.weight(1, 5, 32)));
    String repeated =
        n.op("Expand", n.op("Unsqueeze", rotated, n.longs(2)), n.longs(1, 1, 3, 1, 1));
    return n.build("rotated and repeated keys", n.op("Relu", reshape(n, repeated, 0, 6, 5, 32)));
  }

  /** An image is rolled, cut into windows for a layer, and put back for a residual and a norm. */
  public static ModelCase windows() {
    Net n = new Net(2);
    String x = n.op("LayerNormalization", n.input(2, 6, 6, 16), n.weight(1, 16));
    String cut =
        n.with(
            "Transpose",
            "perm=0,1,3,2,4,5",
            reshape(n, roll(n, roll(n, x, 1, 1), 2, 1), -1, 2, 3, 2, 3, 16));
    String mixed = n.op("MatMul", reshape(n, cut, -1, 9, 16), n.weight(0.25, 16, 16));
    String whole =
        reshape(
            n,
            n.with("Transpose", "perm=0,1,3,2,4,5", reshape(n, mixed, -1, 2, 2, 3, 3, 16)),
            -1,
            6,
            6,
            16);
    String sum = n.op("Add", x, roll(n, roll(n, whole, 1, 5), 2, 5));
    String merged =
        n.with("Concat", "axis=3", slice(n, sum, 1, 0, 6, 2), slice(n, sum, 1, 1, 6, 2));
    return n.build("rolled windows", n.op("LayerNormalization", merged, n.weight(1, 32)));
  }

  public static ModelCase shuffle() {
    Net n = new Net(3);
    String x = n.conv(Cases.image(n, 2, 8, 5, 6), 32, 1);
    String shuffled =
        reshape(
            n, n.with("Transpose", "perm=0,2,1,3,4", reshape(n, x, 0, 2, 16, 5, 6)), 0, 32, 5, 6);
    return n.build("shuffled channels", n.conv(shuffled, 16, 1));
  }

  /** The rows of the second layer's matrix have to be filled up, and it leaves out a margin. */
  public static ModelCase patches() {
    Net n = new Net(4);
    String x = n.op("Mul", n.input(2, 3, 32, 48), n.weight(1, 3, 1, 1));
    return n.build(
        "patch embeddings",
        n.conv(x, 24, 16, "strides=16,16 pads=0,0,0,0"),
        n.op("Relu", n.conv(n.input(2, 3, 30, 43), 16, 14, "strides=14,14 pads=0,0,0,0")));
  }

  /** Each of an image's four windows has a mask of its own, and each head a bias. */
  public static ModelCase maskedWindows() {
    Net n = new Net(5);
    String keys = n.with("Transpose", "perm=0,1,3,2", n.input(8, 2, 9, 16));
    String scores =
        n.op(
            "Add",
            n.op("MatMul", n.op("Mul", n.input(8, 2, 9, 16), n.scalar(0.25f)), keys),
            n.weight(1, 2, 9, 9));
    String masked = n.op("Add", reshape(n, scores, -1, 4, 2, 9, 9), n.weight(1, 4, 1, 9, 9));
    return n.build(
        "masked windows",
        n.op("MatMul", n.op("Softmax", reshape(n, masked, -1, 2, 9, 9)), n.input(8, 2, 9, 16)));
  }

  /** Returns a chain of operators that move elements, with some arithmetic between them. */
  public static ModelCase random(long seed) {
    Net n = new Net(seed);
    long[] widths = {6, 8, 16, 24};
    String x = Cases.image(n, 2, 8, 3, widths[n.random.nextInt(widths.length)]);
    List<String> outputs = new ArrayList<>();
    for (int i = 0; i < 7 && n.shape(x).size() < 4000; i++) {
      if (i > 0 && n.random.nextInt(8) == 0) {
        outputs.add(n.op("Abs", x));
      }
      x = move(n, x);
    }
    outputs.add(n.op("Neg", x));
    return n.build("layout " + seed, outputs.toArray(String[]::new));
  }

  private static String move(Net n, String x) {
    long[] dims = n.shape(x).toArray();
    int axis = n.random.nextInt(dims.length);
    int other = n.random.nextInt(dims.length);
    long size = dims[axis];
    long cut = size % 8 == 0 && n.random.nextBoolean() ? size / 2 : n.random.nextLong(size);
    long[] pads = new long[2 * dims.length];
    pads[axis] = cut;
    pads[dims.length + other] = 1;
    return switch (n.random.nextInt(11)) {
      case 0 -> roll(n, x, axis, cut);
      case 1 -> n.with("Concat", "axis=" + axis, n.op("Neg", x), slice(n, x, axis, cut, size, 1));
      case 2 -> slice(n, x, axis, size, -size - 1, -1 - n.random.nextInt(2));
      case 3 -> slice(n, x, axis, cut / 2, size, 1 + n.random.nextInt(2));
      case 4 -> n.op("Pad", x, n.longs(pads), n.scalar(2));
      case 5 -> n.with("Pad", "mode=edge", x, n.longs(pads));
      case 6 -> n.op("Add", x, n.op("Mul", roll(n, x, axis, cut), n.scalar(0.5f)));
      case 7 ->
          n.with("Gather", "axis=" + axis, x, n.input(Tensor.ofLongs(Shape.of(3), cut, -1, 0)));
      case 8 ->
          n.op(
              "Tile",
              x,
              n.longs(LongStream.range(0, dims.length).map(a -> a == axis ? 2 : 1).toArray()));
      default -> {
        dims[axis] = dims[other];
        dims[other] = size;
        yield reshape(
            n,
            n.with("Transpose", "perm=" + (n.random.nextBoolean() ? "0,2,1,3" : "0,3,1,2"), x),
            dims);
      }
    };
  }
}
