package io.lathe.internal.kernel;

import static io.lathe.tensor.DataType.BOOL;
import static io.lathe.tensor.DataType.INT32;
import static io.lathe.tensor.DataType.INT64;
import static io.lathe.tensor.DataType.INT8;
import static io.lathe.tensor.DataType.UINT8;

import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.noise.SeededNoise;
import io.lathe.internal.ops.FusedOps;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.seed.Fill;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** Operators that have a body, in the forms that ONNX's conformance cases do not reach. */
public final class BodyCases {
  private static final String MS = "com.microsoft.";

  private final List<ModelCase> all = new ArrayList<>();

  private BodyCases() {}

  public static List<ModelCase> all() {
    BodyCases cases = new BodyCases();
    cases.norms();
    cases.einsums();
    cases.standardAttention();
    cases.runtimeAttention();
    cases.groupQuery();
    cases.positions();
    cases.products();
    cases.quantized();
    cases.noise();
    cases.others();
    return cases.all;
  }

  /** Whether FP16 keeps the digits that a case needs: a mean far from zero takes too many. */
  public static boolean suitsHalves(ModelCase test) {
    return !test.name().contains("far from zero");
  }

  private void add(String name, int opset, Function<Net, List<String>> body) {
    Net net = new Net(name.hashCode(), opset);
    ModelCase test = net.build(name, body.apply(net).toArray(String[]::new));
    OnnxModel model = test.model();
    Map<String, Integer> opsets = Map.of("", opset, FusedOps.MICROSOFT, 1);
    model = new OnnxModel(model.irVersion(), opsets, model.graph(), model.rest());
    // No rule gives the types of what ONNX Runtime's own operators return.
    Map<String, TensorType> types = new LinkedHashMap<>(model.graph().types());
    Reference.values(model, test.inputs())
        .forEach(
            (key, value) -> types.put(key, new TensorType(value.dataType(), Optional.empty())));
    all.add(new ModelCase(name, model.withGraph(model.graph().withTypes(types)), test.inputs()));
  }

  private void one(String name, int opset, Function<Net, String> body) {
    add(name, opset, net -> List.of(body.apply(net)));
  }

  private static String ms(Net n, String op, String attributes, String... operands) {
    return n.many(MS + op, 1, attributes, operands).getFirst();
  }

  /** Repeats some values until they fill a shape. */
  private static Tensor integers(DataType type, Shape shape, long... values) {
    return Fill.integers(type, shape, i -> values[(int) (i % values.length)]);
  }

  private static String given(Net n, DataType type, long... values) {
    return n.input(integers(type, Shape.of(values.length), values));
  }

  private static String bytes(Net n, DataType type, long... dims) {
    // ONNX Runtime's products saturate on larger weights where the CPU lacks VNNI.
    return n.constant(
        Fill.integers(
            type,
            Shape.of(dims),
            _ -> type == INT8 ? n.random.nextInt(-63, 64) : n.random.nextInt(256)));
  }

  private static String point(Net n, DataType type, long value) {
    return n.constant(integers(type, Shape.of(), value));
  }

  private static String scales(Net n, long... dims) {
    return n.constant(n.noise(0.002, 0.01, dims));
  }

  private void norms() {
    one(
        "group norm between reshapes",
        17,
        n -> {
          String x = n.conv(n.input(2, 3, 5, 7), 16, 3);
          String groups = n.op("Reshape", x, n.longs(0, 4, -1));
          String y = n.op("InstanceNormalization", groups, n.weight(1, 4), n.weight(1, 4));
          String image = n.op("Reshape", y, n.op("Shape", x));
          return n.conv(n.op("Relu", n.op("Mul", image, n.weight(1, 16, 1, 1))), 8, 3);
        });
    one(
        "instance norm far from zero",
        11,
        n ->
            n.op(
                "InstanceNormalization",
                n.input(n.noise(1, 20, 2, 3, 9)),
                n.weight(1, 3),
                n.weight(1, 3)));
    one(
        "group norm",
        21,
        n ->
            n.with(
                "GroupNormalization",
                "num_groups=2",
                n.input(2, 6, 3, 4, 5),
                n.weight(1, 6),
                n.weight(1, 6)));
    one("local response", 9, n -> n.with("LRN", "size=3 alpha=0.5", n.input(2, 5, 3, 4)));
    one("unit length of zeros", 13, n -> n.op("LpNormalization", n.op("Relu", n.input(9, 2))));
    one(
        "old mean and variance",
        8,
        n -> n.with("MeanVarianceNormalization", "across_channels=1", n.input(2, 3, 4, 5)));
    one(
        "norm of each activation",
        7,
        n ->
            n.with(
                "BatchNormalization",
                "spatial=0",
                n.input(2, 3, 4),
                n.weight(1, 3, 4),
                n.weight(1, 3, 4),
                n.weight(1, 3, 4),
                scales(n, 3, 4)));
    add(
        "embedding norm",
        14,
        n ->
            n.many(
                MS + "EmbedLayerNormalization",
                3,
                "",
                n.input(integers(INT32, Shape.of(2, 5), 3, 8, 0)),
                n.input(integers(INT32, Shape.of(2, 5), 0, 1, 1)),
                n.weight(1, 9, 16),
                n.weight(1, 7, 16),
                n.weight(1, 2, 16),
                n.weight(1, 16),
                n.weight(1, 16),
                n.input(integers(INT32, Shape.of(2, 5), 1, 1, 1, 1, 1, 1, 1, 1, 0, 0))));
  }

  private void einsums() {
    for (String equation :
        List.of(
            "bij,bjk->bik",
            "ij,kj",
            "bhid,hjd->bhji",
            "i,j->ji",
            "ij,jk,kb->bi",
            "bii->ib",
            "ijk->j",
            "bij,bij->b",
            "iji,jk->ki",
            "b...j,jk->b...k",
            "i...,j...->ji...")) {
      one(
          "einsum " + equation,
          14,
          n ->
              n.with(
                  "Einsum",
                  "equation=" + equation,
                  Stream.of(equation.replaceAll("->.*", "").replace("...", "ce").split(",", -1))
                      .map(term -> n.input(term.chars().mapToLong(c -> 2 + c % 4).toArray()))
                      .toArray(String[]::new)));
    }
    one(
        "einsum that broadcasts",
        14,
        n -> n.with("Einsum", "equation=bij,bjk->bik", n.input(1, 3, 4), n.input(2, 4, 1)));
    one(
        "einsum attention",
        14,
        n -> {
          String scores =
              n.with("Einsum", "equation=bdi,bdj->bij", n.input(2, 8, 5), n.input(2, 8, 7));
          return n.with(
              "Einsum", "equation=bdj,bij->bdi", n.input(2, 8, 7), n.op("Softmax", scores));
        });
  }

  private void standardAttention() {
    for (int stage = 0; stage < 4; stage++) {
      String attributes = "is_causal=1 softcap=1.5 qk_matmul_output_mode=" + stage;
      add(
          "attention with scores " + stage,
          23,
          n ->
              n.many(
                  "Attention",
                  4,
                  attributes,
                  n.input(2, 4, 3, 8),
                  n.input(2, 2, 3, 8),
                  n.input(2, 2, 3, 8),
                  n.input(3, 7),
                  n.input(2, 2, 4, 8),
                  n.input(2, 2, 4, 8)));
    }
    add(
        "attention with a cache and a hidden row",
        23,
        n ->
            n.many(
                "Attention",
                3,
                "",
                n.input(2, 2, 2, 8),
                n.input(2, 2, 1, 8),
                n.input(2, 2, 1, 8),
                n.input(integers(BOOL, Shape.of(2, 3), 1, 0, 1, 0, 0, 0)),
                n.input(2, 2, 2, 8),
                n.input(2, 2, 2, 8)));
    for (int causal = 0; causal < 2; causal++) {
      String attributes = "is_causal=" + causal;
      one(
          "attention with key counts " + causal,
          24,
          n ->
              n.with(
                  "Attention",
                  attributes,
                  n.input(3, 2, 2, 8),
                  n.input(3, 2, 6, 8),
                  n.input(3, 2, 6, 8),
                  "",
                  "",
                  "",
                  given(n, INT64, 6, 3, 1)));
    }
  }

  private void runtimeAttention() {
    Map<String, Tensor> masks = new TreeMap<>();
    masks.put("lengths", integers(INT32, Shape.of(2), 5, 3));
    masks.put("ends and starts", integers(INT32, Shape.of(4), 5, 4, 0, 2));
    masks.put("flags", integers(INT32, Shape.of(2, 5), 1, 1, 1, 1, 0, 0, 0, 1, 1, 1));
    masks.put("matrices", integers(INT32, Shape.of(2, 5, 5), 1, 0, 1));
    masks.forEach(
        (kind, mask) -> {
          for (String causal :
              List.of("", "unidirectional=1", "unidirectional=1 mask_filter_value=-3.4028235e38")) {
            one(
                ("projecting attention with " + kind + " " + causal).strip(),
                14,
                n -> {
                  // Scores beside a mask of -10000 keep three digits, so these are all equal.
                  String weights =
                      n.op(
                          "Mul",
                          n.weight(0.3, 12, 48),
                          n.constant(
                              Fill.reals(
                                  DataType.FLOAT32,
                                  Shape.of(48),
                                  i -> i < 16 && causal.endsWith("=1") ? 0 : 1)));
                  return ms(
                      n,
                      "Attention",
                      "num_heads=2 " + causal,
                      n.input(2, 5, 12),
                      weights,
                      n.weight(0, 48),
                      n.input(mask));
                });
          }
        });
    for (long past : new long[] {0, 3}) {
      add(
          "projecting attention after " + past,
          11,
          n ->
              n.many(
                  MS + "Attention",
                  2,
                  "num_heads=2 unidirectional=1",
                  n.input(2, 4, 16),
                  n.weight(0.3, 16, 48),
                  n.weight(1, 48),
                  "",
                  n.input(2, 2, 2, past, 8)));
    }
    one(
        "projecting attention of two widths",
        14,
        n ->
            ms(
                n,
                "Attention",
                "num_heads=2 qkv_hidden_sizes=16,16,32 scale=0.2",
                n.input(2, 4, 12),
                n.weight(0.3, 12, 64),
                n.weight(1, 64),
                "",
                "",
                n.input(1, 2, 4, 4)));
    add(
        "multi-head attention with a cache",
        14,
        n ->
            n.many(
                MS + "MultiHeadAttention",
                3,
                "num_heads=2 unidirectional=1",
                n.input(2, 3, 16),
                n.input(2, 3, 16),
                n.input(2, 3, 16),
                n.weight(1, 48),
                "",
                n.input(2, 1, 3, 5),
                n.input(2, 2, 2, 8),
                n.input(2, 2, 2, 8)));
    one(
        "multi-head cross attention",
        14,
        n ->
            ms(
                n,
                "MultiHeadAttention",
                "num_heads=2",
                n.input(2, 3, 16),
                n.input(2, 2, 5, 8),
                n.input(2, 2, 5, 8),
                n.weight(1, 48),
                n.input(Objects.requireNonNull(masks.get("flags")))));
  }

  private void groupQuery() {
    groupQuery("prompt", "", 4, 0, 4, 3, 3);
    groupQuery("padded prompt", "", 4, 0, 4, 3, 1);
    groupQuery("prompt in a buffer", "local_window_size=2", 4, 7, 4, 3, 3);
    groupQuery("token", "rotary_interleaved=1", 1, 5, 6, 5, 2);
    groupQuery("token in a buffer", "softcap=1.5 local_window_size=3", 1, 9, 6, 5, 2);
    groupQuery("later prompt", "smooth_softmax=1", 3, 4, 7, 6);
    add(
        "group query with positions, a bias and sinks",
        14,
        n ->
            n.many(
                MS + "GroupQueryAttention",
                3,
                "num_heads=4 kv_num_heads=2 do_rotary=1",
                n.input(2, 1, 128),
                n.input(2, 1, 64),
                n.input(2, 1, 64),
                n.input(2, 2, 3, 32),
                n.input(2, 2, 3, 32),
                given(n, INT32, 3, 3),
                point(n, INT32, 4),
                n.weight(1, 9, 8),
                n.weight(1, 9, 8),
                n.input(integers(INT64, Shape.of(2, 1), 7, 2)),
                n.input(2, 1, 1, 4),
                n.weight(1, 4)));
  }

  private void groupQuery(
      String name, String attributes, long tokens, long past, long total, long... lasts) {
    long batch = lasts.length;
    add(
        "group query " + name,
        14,
        n ->
            n.many(
                MS + "GroupQueryAttention",
                3,
                "num_heads=4 kv_num_heads=2 do_rotary=1 " + attributes,
                n.input(batch, tokens, 128),
                "",
                "",
                n.input(batch, 2, past, 16),
                n.input(batch, 2, past, 16),
                given(n, INT32, lasts),
                point(n, INT32, total),
                n.weight(1, 12, 8),
                n.weight(1, 12, 8)));
  }

  private void positions() {
    one(
        "rotary from an offset",
        14,
        n ->
            ms(
                n,
                "RotaryEmbedding",
                "",
                n.input(2, 3, 16),
                given(n, INT64, 4),
                n.weight(1, 9, 4),
                n.weight(1, 9, 4)));
    one(
        "rotary of a part",
        14,
        n ->
            ms(
                n,
                "RotaryEmbedding",
                "interleaved=1 num_heads=2 rotary_embedding_dim=4",
                n.input(2, 2, 3, 8),
                n.input(integers(INT64, Shape.of(2, 3), 8, 0, 3, 5)),
                n.weight(1, 9, 2),
                n.weight(1, 9, 2)));
    one(
        "write to a cache",
        24,
        n ->
            n.op("TensorScatter", n.input(2, 2, 6, 4), n.input(2, 2, 2, 4), given(n, INT64, 4, 1)));
  }

  private void products() {
    one(
        "scaled and transposed product",
        14,
        n ->
            ms(
                n,
                "FusedMatMul",
                "alpha=0.5 transA=1 transB=1",
                n.input(2, 5, 3),
                n.weight(1, 4, 5)));
    one(
        "product of transposed batches",
        14,
        n ->
            ms(
                n,
                "FusedMatMul",
                "transBatchA=1 transBatchB=1 transB=1",
                n.input(3, 2, 4, 5),
                n.input(6, 2, 4, 5)));
    one(
        "gemm with an activation",
        14,
        n ->
            ms(
                n,
                "FusedGemm",
                "transB=1 activation=LeakyRelu activation_alpha=0.2",
                n.input(3, 5),
                n.weight(1, 4, 5),
                n.weight(1, 4)));
    one(
        "convolution with a residual",
        14,
        n ->
            ms(
                n,
                "FusedConv",
                "activation=Relu",
                n.input(1, 3, 5, 5),
                n.weight(0.3, 4, 3, 3, 3),
                n.weight(1, 4),
                n.input(1, 4, 3, 3)));
    one("quick gelu", 14, n -> ms(n, "QuickGelu", "", n.input(3, 5)));
  }

  private void quantized() {
    for (long bits : new long[] {2, 4, 8}) {
      String attributes = "K=40 N=6 block_size=16 bits=" + bits;
      one(
          "weights of " + bits + " bits",
          14,
          n ->
              ms(
                  n,
                  "MatMulNBits",
                  attributes,
                  n.input(2, 3, 40),
                  bytes(n, UINT8, 6, 3, 2 * bits),
                  scales(n, 6, 3),
                  bytes(n, UINT8, 6, Math.ceilDiv(3 * bits, 8)),
                  "",
                  n.weight(1, 6)));
    }
    one(
        "symmetric weights",
        14,
        n ->
            ms(
                n,
                "MatMulNBits",
                "K=32 N=6 block_size=16 bits=4",
                n.input(3, 32),
                bytes(n, UINT8, 6, 2, 8),
                scales(n, 12)));
    one(
        "quantized table",
        14,
        n ->
            ms(
                n,
                "GatherBlockQuantized",
                "block_size=16",
                bytes(n, UINT8, 5, 24),
                given(n, INT64, 4, 0, 2),
                scales(n, 5, 3),
                bytes(n, UINT8, 5, 2)));
    one(
        "dynamic product",
        14,
        n -> {
          List<String> x = n.many("DynamicQuantizeLinear", 3, "", n.input(2, 3, 300));
          String sums =
              n.op("MatMulInteger", x.get(0), bytes(n, INT8, 300, 8), x.get(2), bytes(n, INT8, 8));
          return n.op("Mul", n.with("Cast", "to=1", sums), n.op("Mul", x.get(1), scales(n, 8)));
        });
    one(
        "fused dynamic product",
        14,
        n ->
            ms(
                n,
                "DynamicQuantizeMatMul",
                "",
                n.input(3, 20),
                bytes(n, INT8, 20, 8),
                scales(n, 8),
                bytes(n, INT8, 8),
                n.weight(1, 8)));
    one(
        "integer product to floats",
        14,
        n ->
            ms(
                n,
                "MatMulIntegerToFloat",
                "",
                n.bytes(3, 20),
                bytes(n, INT8, 20, 8),
                scales(n),
                scales(n, 8),
                point(n, UINT8, 120),
                "",
                n.weight(1, 8)));
    one(
        "network of quantized operators",
        14,
        n -> {
          String zero = point(n, UINT8, 120);
          String scale = n.scalar(0.0213f);
          String other = n.scalar(0.0371f);
          String none = point(n, INT8, 0);
          String x =
              n.op(
                  "QLinearConv",
                  n.bytes(1, 3, 5, 5),
                  scale,
                  zero,
                  bytes(n, INT8, 4, 3, 3, 3),
                  scales(n, 4),
                  none,
                  other,
                  zero,
                  n.constant(integers(INT32, Shape.of(4), 900, -400)));
          String gate = ms(n, "QLinearSigmoid", "", x, other, zero, scale, zero);
          String gated = ms(n, "QLinearMul", "", x, other, zero, gate, scale, zero, scale, zero);
          String sum = ms(n, "QLinearAdd", "", x, other, zero, gated, scale, zero, other, zero);
          String both =
              ms(n, "QLinearConcat", "axis=1", other, zero, sum, other, zero, gated, scale, zero);
          String pooled = ms(n, "QLinearGlobalAveragePool", "", both, other, zero, scale, zero);
          return ms(
              n,
              "QGemm",
              "transB=1",
              n.op("Flatten", pooled),
              scale,
              zero,
              bytes(n, INT8, 5, 8),
              scales(n),
              none,
              n.constant(integers(INT32, Shape.of(5), 70, -900)));
        });
  }

  private void noise() {
    Net n = new Net(1, 17);
    String x = n.input(3, 50);
    String noisy = n.op("Add", n.op("RandomUniformLike", x), n.op("RandomNormalLike", x));
    ModelCase test = n.build("seeded noise", n.op("MatMul", noisy, n.weight(0.15, 50, 8)));
    Model seeded = SeededNoise.in(Model.of(test.model()));
    all.add(
        new ModelCase(
            test.name(),
            seeded.onnx(),
            SeededNoise.complete(test.inputs(), seeded.signature(), 1L << 40)));
  }

  private void others() {
    one("softmax over several axes", 11, n -> n.op("Softmax", n.input(2, 3, 4)));
    one(
        "old scaled activations",
        9,
        n ->
            n.with(
                "ScaledTanh",
                "alpha=2.0 beta=0.5",
                n.with("Affine", "alpha=3.0 beta=1.0", n.input(2, 3))));
    one(
        "log of a sum of large exponentials",
        13,
        n -> n.with("ReduceLogSumExp", "axes=1, keepdims=0", n.input(n.noise(3, 200, 3, 5))));
    one(
        "reversed sequences",
        14,
        n ->
            n.with(
                "ReverseSequence",
                "time_axis=1 batch_axis=0",
                n.input(3, 4, 2),
                given(n, INT64, 4, 1, 3)));
    one(
        "pieces of a sequence",
        14,
        n -> {
          String pieces = n.with("SplitToSequence", "axis=1", n.input(2, 7), point(n, INT64, 3));
          String list = n.op("SequenceConstruct", n.op("SequenceAt", pieces, point(n, INT64, 1)));
          String longer =
              n.op("SequenceInsert", list, n.op("SequenceAt", pieces, point(n, INT64, -3)));
          return n.op("Identity", n.with("ConcatFromSequence", "axis=-1 new_axis=1", longer));
        });
  }
}
