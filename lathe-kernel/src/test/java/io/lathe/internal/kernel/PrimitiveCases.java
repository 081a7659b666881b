package io.lathe.internal.kernel;

import io.lathe.internal.seed.Fill;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Small networks of the operators that lower to primitives, at sizes that several threads share.
 */
public final class PrimitiveCases {
  private final List<ModelCase> all = new ArrayList<>();

  private PrimitiveCases() {}

  public static List<ModelCase> all() {
    PrimitiveCases cases = new PrimitiveCases();
    cases.indices();
    cases.statistics();
    cases.windows();
    cases.interpolations();
    cases.products();
    cases.recurrences();
    return cases.all;
  }

  private void add(String name, Function<Net, List<String>> body) {
    Net net = new Net(name.hashCode());
    all.add(net.build(name, body.apply(net).toArray(String[]::new)));
  }

  private static String integers(Net n, DataType type, long from, long to, long... dims) {
    return n.input(draw(n, type, from, to, dims));
  }

  private static Tensor draw(Net n, DataType type, long from, long to, long... dims) {
    return Fill.integers(type, Shape.of(dims), _ -> n.random.nextLong(from, to));
  }

  private static String whole(Net n, long value) {
    return n.constant(Tensor.ofLongs(Shape.of(), value));
  }

  private static String floats(Net n, float... values) {
    return n.constant(Tensor.of(Shape.of(values.length), values));
  }

  private void indices() {
    add(
        "pads, tiles and blocks",
        n -> {
          String x = Cases.image(n, 2, 16, 6, 8);
          return List.of(
              n.with("Pad", "mode=edge", x, n.longs(0, 0, 2, 0, 0, 0, 1, 9)),
              n.op("Pad", x, n.longs(0, -8, 1, 0, 0, 8, 0, 2), n.scalar(3)),
              n.op("Tile", x, n.longs(1, 2, 1, 3)),
              n.with("DepthToSpace", "blocksize=2 mode=CRD", x),
              n.with("DepthToSpace", "blocksize=2", x),
              n.with("Trilu", "upper=0", x, whole(n, -1)));
        });
    add(
        "reflections",
        n -> {
          String x = Cases.image(n, 1, 8, 6, 8);
          return List.of(
              n.conv(
                  n.with("Pad", "mode=reflect", x, n.longs(0, 0, 1, 3, 0, 0, 2, 1)),
                  8,
                  3,
                  "pads=0,0,0,0"),
              n.with("Pad", "mode=wrap", x, n.longs(0, 0, 2, -2, 0, 0, 1, 3)),
              n.with("SpaceToDepth", "blocksize=2", x));
        });
    add(
        "gathers and scatters",
        n -> {
          String x = n.input(3, 7, 16);
          String places = integers(n, DataType.INT64, -7, 7, 3, 20, 16);
          String updates = n.input(3, 20, 16);
          String pairs = n.constant(draw(n, DataType.INT64, -3, 3, 5, 4, 2));
          String counts = integers(n, DataType.INT64, -9, 9, 3, 7, 16);
          return List.of(
              n.op("GatherND", x, pairs),
              n.with("GatherND", "batch_dims=1", x, integers(n, DataType.INT64, -7, 7, 3, 5, 1)),
              n.with("GatherElements", "axis=1", counts, places),
              n.with("ScatterElements", "axis=1", x, places, updates),
              n.with("ScatterElements", "axis=1 reduction=add", x, places, updates),
              n.with("ScatterElements", "axis=1 reduction=min", counts, places, places),
              n.op(
                  "ScatterND",
                  x,
                  n.constant(Tensor.ofLongs(Shape.of(2, 2), 2, -1, 0, 3)),
                  n.input(2, 16)),
              n.with("OneHot", "axis=1", places, whole(n, 5), floats(n, -1, 2)),
              n.with(
                  "ReverseSequence",
                  "batch_axis=0 time_axis=1",
                  x,
                  integers(n, DataType.INT64, 0, 8, 3)));
        });
    add(
        "integer arithmetic",
        n -> {
          String a = integers(n, DataType.INT64, -99, 99, 5, 24);
          String b =
              n.op(
                  "Add",
                  n.op("Mul", integers(n, DataType.INT64, -4, 4, 5, 24), whole(n, 2)),
                  whole(n, 1));
          String words = integers(n, DataType.UINT32, 0, 1L << 32, 5, 24);
          return List.of(
              n.op("Div", a, b),
              n.op("MatMul", a, n.constant(draw(n, DataType.INT64, -9, 9, 2, 24, 3))),
              n.op("Mod", a, b),
              n.with("Mod", "fmod=1", a, b),
              n.op("Pow", a, n.op("Abs", b)),
              n.op(
                  "BitwiseXor",
                  words,
                  n.with(
                      "BitShift",
                      "direction=RIGHT",
                      words,
                      integers(n, DataType.UINT32, 0, 32, 5, 24))));
        });
  }

  private void statistics() {
    add(
        "positions from a mask",
        n -> {
          String mask =
              n.with(
                  "Cast",
                  "to=6",
                  n.op(
                      "Not",
                      n.op("Equal", integers(n, DataType.INT64, 0, 4, 3, 300), whole(n, 1))));
          String positions =
              n.with("Cast", "to=7", n.op("Mul", n.op("CumSum", mask, whole(n, 1)), mask));
          return List.of(n.op("Gather", n.weight(1, 700, 8), positions));
        });
    add(
        "scans and folds",
        n -> {
          String x = n.input(2, 150, 5);
          String counts = integers(n, DataType.INT32, -99, 99, 2, 150, 5);
          return List.of(
              n.with("CumSum", "exclusive=1 reverse=1", x, whole(n, 1)),
              n.op("CumSum", counts, whole(n, -1)),
              n.with("ArgMax", "axis=1", counts),
              n.with("ArgMin", "axis=1 select_last_index=1 keepdims=0", counts),
              n.with("ArgMax", "axis=2", x),
              n.op("ReduceSum", counts, n.longs(0, 1)),
              n.op("ReduceMean", counts, n.longs(1)),
              n.op("ReduceMax", counts),
              n.op("ReduceProd", x, n.longs(2)),
              n.op("ReduceLogSumExp", n.op("Mul", x, n.scalar(100)), n.longs(1)));
        });
    add(
        "sorts",
        n ->
            Stream.of(
                    n.many("TopK", 2, "", n.input(2, 700), n.longs(37)),
                    n.many(
                        "TopK",
                        2,
                        "axis=1 largest=0",
                        integers(n, DataType.INT64, -3, 3, 2, 300, 2),
                        n.longs(70)),
                    n.many("TopK", 2, "", integers(n, DataType.INT32, -3, 3, 3, 9), n.longs(9)))
                .flatMap(List::stream)
                .toList());
  }

  private void windows() {
    add(
        "volumes",
        n -> {
          String x = n.input(2, 8, 5, 6, 7);
          String y =
              n.op(
                  "Relu",
                  n.with(
                      "Conv",
                      "group=2 pads=1,0,1,2,1,0 strides=2,1,2 dilations=2,1,1",
                      x,
                      n.weight(0.1, 16, 4, 3, 2, 3),
                      n.weight(1, 16)));
          List<String> outputs =
              new ArrayList<>(
                  n.many(
                      "MaxPool",
                      2,
                      "kernel_shape=2,3,2 pads=1,1,0,0,1,1 strides=1,2,2 storage_order=1",
                      x));
          outputs.add(
              n.with(
                  "AveragePool",
                  "kernel_shape=2,3,2 pads=1,1,0,0,1,1 ceil_mode=1 strides=1,2,2",
                  y));
          outputs.add(n.with("LpPool", "kernel_shape=2,2,2 p=3", y));
          outputs.add(
              n.with(
                  "ConvTranspose",
                  "group=2 strides=2,1,2 pads=1,0,0,0,1,1 dilations=1,2,1",
                  y,
                  n.weight(0.1, 16, 4, 3, 2, 2),
                  n.weight(1, 8)));
          return outputs;
        });
    add(
        "a vocoder's upsampling",
        n -> {
          String x =
              n.with(
                  "ConvTranspose",
                  "strides=4, pads=2,2",
                  n.input(2, 16, 9),
                  n.weight(0.2, 16, 8, 8),
                  n.weight(1, 8));
          return List.of(
              n.with(
                  "ConvTranspose",
                  "strides=2, dilations=3, output_padding=1,",
                  n.op("LeakyRelu", x),
                  n.weight(0.2, 8, 8, 3)));
        });
  }

  private void interpolations() {
    add(
        "any resize",
        n -> {
          String x = Cases.image(n, 2, 8, 7, 9);
          return List.of(
              n.with("Resize", "mode=cubic", x, "", floats(n, 1, 1, 2, 1.5f)),
              n.with("Resize", "mode=linear antialias=1", x, "", floats(n, 1, 1, 0.5f, 0.25f)),
              n.with("Resize", "mode=linear", n.input(2, 3, 4, 3, 5), "", floats(n, 1, 1, 2, 2, 2)),
              n.op(
                  "Resize", integers(n, DataType.UINT8, 0, 256, 2, 3, 11), "", floats(n, 1, 2, 3)));
        });
    add(
        "a decoder's resizes",
        n -> {
          String x = Cases.image(n, 2, 8, 5, 6);
          String large =
              n.with(
                  "Resize",
                  "mode=linear coordinate_transformation_mode=align_corners",
                  x,
                  "",
                  floats(n, 1, 1, 2, 2));
          String skip =
              n.with(
                  "Resize",
                  "coordinate_transformation_mode=asymmetric nearest_mode=floor",
                  x,
                  "",
                  floats(n, 1, 1, 2, 2));
          return List.of(
              n.with(
                  "Resize",
                  "mode=linear",
                  n.conv(n.concat(large, skip), 8, 3),
                  "",
                  "",
                  n.op("Shape", Cases.image(n, 2, 8, 7, 13))));
        });
    add(
        "samplers",
        n -> {
          String x = Cases.image(n, 2, 8, 5, 6);
          String grid = n.input(2, 4, 7, 2);
          String boxes =
              n.constant(Tensor.of(Shape.of(3, 4), 0, 1, 9, 7, -4, 2, 3, 14, 5, 5, 5.5f, 6));
          return List.of(
              n.op("GridSample", x, grid),
              n.with("GridSample", "mode=cubic padding_mode=reflection", x, grid),
              n.with("GridSample", "mode=nearest padding_mode=border align_corners=1", x, grid),
              n.with(
                  "RoiAlign",
                  "output_height=3 output_width=2 sampling_ratio=2 spatial_scale=0.5",
                  x,
                  boxes,
                  n.longs(1, 0, 1)));
        });
  }

  private void products() {
    add(
        "spectra",
        n -> {
          String frames = n.op("STFT", n.input(2, 90, 1), whole(n, 7), n.weight(1, 20));
          return List.of(
              frames,
              n.op("DFT", frames, whole(n, 16)),
              n.with("DFT", "inverse=1", frames, "", whole(n, 1)));
        });
    add(
        "scores of all pairs",
        n ->
            List.of(
                n.op(
                    "MatMul",
                    n.linear(n.input(5, 8), 16),
                    n.op("Transpose", n.linear(n.input(3, 8), 16)))));
    add(
        "batched products of several tiles",
        n -> {
          String x = n.op("Tanh", n.op("MatMul", n.input(1, 2, 70, 8), n.weight(0.3, 8, 40)));
          String square = n.op("MatMul", x, n.with("Transpose", "perm=0,1,3,2", x));
          return List.of(n.op("Relu", n.op("MatMul", square, n.weight(0.1, 2, 70, 72))));
        });
  }

  private void recurrences() {
    add(
        "recurrent layers",
        n -> {
          String x = n.input(6, 3, 10);
          String lengths = n.input(Fill.integers(DataType.INT32, Shape.of(3), i -> 6 - 3 * i));
          String state = n.input(2, 3, 24);
          return Stream.of(
                  n.many(
                      "LSTM",
                      3,
                      "hidden_size=24 direction=bidirectional",
                      x,
                      n.weight(0.3, 2, 96, 10),
                      n.weight(0.2, 2, 96, 24),
                      n.weight(0.3, 2, 192),
                      lengths,
                      state,
                      state,
                      n.weight(0.3, 2, 72)),
                  n.many(
                      "GRU",
                      2,
                      "hidden_size=24 direction=bidirectional clip=0.9",
                      x,
                      n.weight(0.3, 2, 72, 10),
                      n.weight(0.2, 2, 72, 24),
                      n.weight(0.3, 2, 144),
                      lengths,
                      state))
              .flatMap(List::stream)
              .toList();
        });
    add(
        "plain recurrent layers",
        n -> {
          String x = n.input(6, 3, 10);
          return List.of(
              n.with(
                  "GRU",
                  "hidden_size=7 linear_before_reset=1",
                  x,
                  n.weight(0.3, 1, 21, 10),
                  n.weight(0.3, 1, 21, 7),
                  n.weight(0.3, 1, 42)),
              n.with(
                  "LSTM",
                  "hidden_size=6 input_forget=1 clip=0.9",
                  x,
                  n.weight(0.3, 1, 24, 10),
                  n.weight(0.3, 1, 24, 6)),
              n.with(
                  "RNN",
                  "hidden_size=5 direction=reverse",
                  x,
                  n.weight(0.3, 1, 5, 10),
                  n.weight(0.3, 1, 5, 5)));
        });
  }
}
