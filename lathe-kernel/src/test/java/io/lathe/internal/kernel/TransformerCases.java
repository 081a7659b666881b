package io.lathe.internal.kernel;

import io.lathe.internal.seed.Fill;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.LongStream;

/** The parts of transformers, written as exporters write them, in odd sizes. */
final class TransformerCases {
  private final List<ModelCase> all = new ArrayList<>();

  private TransformerCases() {}

  static List<ModelCase> all() {
    TransformerCases cases = new TransformerCases();
    cases.attention();
    cases.others();
    return cases.all;
  }

  private void add(String name, Function<Net, List<String>> body) {
    Net net = new Net(name.hashCode());
    all.add(net.build(name, body.apply(net).toArray(String[]::new)));
  }

  private static String dense(Net n, String x, long width) {
    long in = n.shape(x).dim(-1);
    return n.op(
        "Add",
        n.op("MatMul", x, n.weight(1 / Math.sqrt((double) in), in, width)),
        n.weight(0.3, width));
  }

  private static String norm(Net n, String x) {
    long width = n.shape(x).dim(-1);
    return n.op("LayerNormalization", x, n.constant(n.noise(0.2, 1, width)), n.weight(0.3, width));
  }

  /** Returns the weights of the keys. An empty bias is none. */
  private static String weights(Net n, String q, String k, String bias) {
    float scale = (float) (1 / Math.sqrt((double) n.shape(q).dim(-1)));
    String scores =
        n.op("Mul", n.op("MatMul", q, n.with("Transpose", "perm=0,1,3,2", k)), n.scalar(scale));
    return n.op("Softmax", bias.isEmpty() ? scores : n.op("Add", scores, bias));
  }

  private static String attend(
      Net n, long queries, long keys, long size, long valueSize, String bias) {
    String q = n.input(2, 2, queries, size);
    return n.op(
        "MatMul", weights(n, q, n.input(2, 2, keys, size), bias), n.input(2, 2, keys, valueSize));
  }

  /** Returns a mask that keeps the first keys of each sequence, and hides the rest with a value. */
  private static String padding(Net n, int keys, float hidden, int... kept) {
    float[] mask = new float[kept.length * keys];
    for (int i = 0; i < mask.length; i++) {
      mask[i] = i % keys < kept[i / keys] ? 0 : hidden;
    }
    return n.input(Tensor.of(Shape.of(kept.length, 1, 1, keys), mask));
  }

  private interface Visibility {
    boolean sees(long sequence, long query, long key);
  }

  /** Returns a mask for each query of two sequences, which hides with the lowest float. */
  private static String mask(Net n, long queries, long keys, Visibility rule) {
    return n.input(
        Fill.reals(
            DataType.FLOAT32,
            Shape.of(2, 1, queries, keys),
            i ->
                rule.sees(i / keys / queries, i / keys % queries, i % keys)
                    ? 0
                    : -Float.MAX_VALUE));
  }

  private void attention() {
    add(
        "encoder layer",
        n -> {
          String ids =
              n.input(Tensor.ofLongs(Shape.of(2, 19), n.random.longs(38, -50, 50).toArray()));
          String kept =
              n.input(
                  Tensor.ofLongs(
                      Shape.of(2, 1, 1, 19),
                      LongStream.range(0, 38).map(i -> i < 30 ? 1 : 0).toArray()));
          String x =
              norm(n, n.op("Add", n.op("Gather", n.weight(1, 50, 48), ids), n.weight(1, 19, 48)));
          String mask =
              n.op(
                  "Mul",
                  n.op("Sub", n.scalar(1), n.with("Cast", "to=1", kept)),
                  n.scalar(-Float.MAX_VALUE));
          List<String> heads =
              n.split(dense(n, x, 144), 2, 48, 48, 48).stream()
                  .map(
                      part ->
                          n.with(
                              "Transpose",
                              "perm=0,2,1,3",
                              n.op("Reshape", part, n.longs(2, 19, 3, 16))))
                  .toList();
          String mixed = n.op("MatMul", weights(n, heads.get(0), heads.get(1), mask), heads.get(2));
          String joined =
              n.op("Reshape", n.with("Transpose", "perm=0,2,1,3", mixed), n.longs(2, 19, 48));
          String y = norm(n, n.op("Add", dense(n, joined, 48), x));
          return List.of(norm(n, n.op("Add", dense(n, n.op("Gelu", dense(n, y, 96)), 48), y)));
        });
    add("attention with a bias", n -> List.of(attend(n, 21, 70, 40, 24, n.input(1, 2, 21, 70))));
    add(
        "causal attention",
        n -> {
          float[] mask = new float[67 * 67];
          for (int i = 0; i < mask.length; i++) {
            mask[i] = i % 67 > i / 67 ? Float.NEGATIVE_INFINITY : 0;
          }
          return List.of(attend(n, 67, 67, 16, 16, n.constant(Tensor.of(Shape.of(67, 67), mask))));
        });
    add(
        "attention with every key hidden",
        n -> {
          String finite = attend(n, 3, 37, 8, 8, padding(n, 37, -Float.MAX_VALUE, 0, 5));
          String hidden =
              weights(
                  n,
                  n.input(2, 1, 3, 8),
                  n.input(2, 1, 37, 8),
                  padding(n, 37, Float.NEGATIVE_INFINITY, 0, 5));
          String guarded = n.op("Where", n.op("IsNaN", hidden), n.scalar(0), hidden);
          String notANumber = attend(n, 3, 37, 8, 8, padding(n, 37, Float.NEGATIVE_INFINITY, 2, 0));
          return List.of(finite, n.op("MatMul", guarded, n.input(2, 1, 37, 8)), notANumber);
        });
    add(
        "attention with hidden blocks",
        n -> {
          // The first sequence is padded on the left, so that some queries see no key at all.
          String causal = mask(n, 140, 140, (b, q, k) -> k <= q && k >= 70 - 70 * b);
          // Corners do not show the one far key of query 40, or that query 90 sees none.
          String window =
              mask(
                  n,
                  101,
                  165,
                  (b, q, k) ->
                      q != 90 && (Math.abs(q + 64 - k) < 9 || (q == 40 && k == 5 + 150 * b)));
          return List.of(attend(n, 140, 140, 8, 8, causal), attend(n, 101, 165, 8, 8, window));
        });
    add("attention with odd heads", n -> List.of(attend(n, 5, 35, 6, 37, "")));
    add(
        "attention that shows its weights",
        n -> {
          String weights =
              weights(
                  n,
                  n.input(2, 1, 35, 9),
                  n.input(2, 1, 37, 9),
                  padding(n, 37, -Float.MAX_VALUE, 0, 20));
          return List.of(
              weights,
              n.op("MatMul", weights, n.input(1, 1, 37, 3)),
              n.op("MatMul", weights, n.input(37)));
        });
  }

  private void others() {
    add(
        "norms",
        n -> {
          // Squares of these values are far outside FP16's range.
          String large = n.op("MatMul", n.input(n.noise(400, 0, 3, 5, 8)), n.weight(0.5, 8, 40));
          String meanSquare = n.op("ReduceMean", n.op("Mul", large, large), n.longs(-1));
          String rms = n.op("Div", large, n.op("Sqrt", n.op("Add", meanSquare, n.scalar(1e-6f))));
          String acrossRows =
              n.op("Sqrt", n.op("ReduceSum", n.op("Pow", large, n.scalar(2)), n.longs(1)));
          return List.of(
              n.op("Mul", rms, n.weight(1, 40)),
              acrossRows,
              norm(n, n.input(n.noise(1, 20, 3, 1100))),
              norm(n, n.input(7, 13)));
        });
    add(
        "mlp with the tanh form of gelu",
        n ->
            List.of(
                dense(
                    n, n.with("Gelu", "approximate=tanh", dense(n, n.input(3, 11, 32), 64)), 16)));
    add(
        "flattened mlp",
        n -> {
          String x = n.input(2, 5, 16);
          String wide =
              n.op(
                  "Gemm",
                  n.op("Reshape", x, n.longs(10, 16)),
                  n.weight(0.25, 16, 24),
                  n.weight(0.3, 24));
          String hidden =
              n.op(
                  "Reshape",
                  n.op("Gelu", n.op("Reshape", wide, n.longs(2, 5, 24))),
                  n.longs(10, 24));
          // A bias for each row does not survive another shape, so this product must stay as it is.
          String byRow = n.op("Gemm", hidden, n.weight(0.2, 24, 16), n.weight(0.3, 10, 1));
          return List.of(n.op("Add", n.op("Reshape", byRow, n.longs(2, 5, 16)), x));
        });
    add(
        "lookups",
        n -> {
          String x = n.input(3, 6, 10);
          String picks =
              n.input(Tensor.ofLongs(Shape.of(2, 4, 10), n.random.longs(80, -6, 6).toArray()));
          return List.of(
              n.with("Gather", "axis=1", n.op("Relu", x), n.longs(5, 0, -2)),
              n.with("Gather", "axis=-1", x, n.input(Tensor.ofLongs(Shape.of(2, 2), 9, 0, -1, 3))),
              n.with("GatherElements", "axis=1", x, picks),
              n.with("Gather", "axis=2", picks, n.longs(1, 1)));
        });
  }
}
