package io.lathe.internal.ort;

import static io.lathe.internal.ort.Sketch.with;
import static io.lathe.internal.ort.Sketch.withList;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.seed.Fill;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** A transformer of two layers that takes ids and a mask, in the spellings that packing meets. */
final class MaskedEncoder {
  static final String IDS = "x0";
  static final String MASK = "x1";
  static final int WORDS = 20;
  private static final int WIDTH = 8;
  private static final int LONGEST = 16;
  private static final float LOWEST = -Float.MAX_VALUE;

  /** How the mask becomes the bias of the scores. */
  enum Bias {
    LOWEST_FLOAT(e -> e.scaled(LOWEST)),
    TEN_THOUSAND(e -> e.scaled(-10000)),
    INFINITY(e -> e.choice(e.keys(), Float.NEGATIVE_INFINITY)),
    ONE_IS_PADDING(e -> e.choice(e.s.op("Not", e.keys()), LOWEST)),
    CAUSAL(e -> e.choice(e.s.op("And", e.keys(), e.isEarlier(LONGEST)), LOWEST)),
    CAUSAL_INFINITY(
        e -> e.choice(e.s.op("And", e.keys(), e.isEarlier(LONGEST)), Float.NEGATIVE_INFINITY)),
    CAUSAL_TABLE(e -> e.s.op("Add", e.scaled(LOWEST), e.square(e.triangle()))),
    WINDOW(e -> e.choice(e.s.op("And", e.keys(), e.isEarlier(3)), LOWEST)),
    RELATIVE(e -> e.s.op("Add", e.scaled(LOWEST), e.square(e.s.weights(1, 2, LONGEST, LONGEST)))),
    OF_A_RESHAPED_MASK(
        e -> {
          String rows = e.s.op("Gather", e.s.op("Shape", IDS), e.s.longs(0));
          String shape = e.s.op("Concat", with("axis", 0), rows, e.s.longs(1, 1, -1));
          return e.choice(e.truth(e.s.op("Reshape", MASK, shape)), LOWEST);
        }),
    SUBTRACTED(e -> e.scaled(1e30f)),
    FILLED(e -> e.keys(), -1e9f),
    FILLED_WEAKLY(e -> e.keys(), -110),
    WEAK(e -> e.scaled(-110)),
    OF_QUERIES_TOO(
        e ->
            e.choice(
                e.s.op(
                    "And", e.keys(), e.s.op("Transpose", withList("perm", 0, 1, 3, 2), e.keys())),
                Float.NEGATIVE_INFINITY));

    @SuppressWarnings("ImmutableEnumChecker") // Stateless.
    private final Function<MaskedEncoder, String> writer;

    /** Unless it is 0, this takes the place of the scores that the written condition hides. */
    private final float fill;

    Bias(Function<MaskedEncoder, String> writer) {
      this(writer, 0);
    }

    Bias(Function<MaskedEncoder, String> writer, float fill) {
      this.writer = writer;
      this.fill = fill;
    }
  }

  /** What becomes of the last layer's rows. */
  enum Head {
    ROWS(e -> e.rows),
    MEAN(e -> e.s.op("Div", e.sum(e.s.op("Mul", e.rows, e.column())), e.sum(e.column()))),
    MEAN_AS_PRODUCT(
        e -> e.s.op("MatMul", e.s.op("Transpose", withList("perm", 0, 2, 1), e.column()), e.rows)),
    MAX(e -> e.max(e.s.op("Where", e.truth(e.column()), e.rows, e.s.scalar(-1e9f)))),
    MAX_BY_ADDING(e -> e.max(e.s.op("Add", e.rows, e.lowered(e.column(), -1e9f)))),
    WEIGHTED(
        e -> {
          String scores = e.s.op("Add", e.layer(e.rows, 1), e.lowered(e.column(), LOWEST));
          return e.sum(e.s.op("Mul", e.rows, e.s.op("Softmax", with("axis", 1), scores)));
        }),
    FIRST(e -> e.layer(e.s.op("Gather", with("axis", 1), e.rows, e.index(0)), 3)),
    LAST(e -> e.s.op("Slice", e.rows, e.s.longs(-1), e.s.longs(Long.MAX_VALUE), e.s.longs(1))),
    LABELS(
        e ->
            e.s.op(
                "ArgMax",
                Map.of("axis", new Attribute.Int(2), "keepdims", new Attribute.Int(0)),
                e.rows)),
    LENGTH_FIRST(e -> e.s.op("Transpose", withList("perm", 1, 2, 0), e.rows)),
    MEAN_OF_ALL(e -> e.s.op("ReduceMean", withList("axes", 1), e.rows)),
    MAX_BY_ZEROS_AND_HALVES(
        e -> e.max(e.s.op("Mul", e.rows, e.s.op("Add", e.column(), e.s.scalar(0.5f))))),
    RUNNING_SUM(e -> e.s.op("Mul", e.s.op("CumSum", e.rows, e.index(1)), e.column()));

    @SuppressWarnings("ImmutableEnumChecker") // Stateless.
    private final Function<MaskedEncoder, String> writer;

    Head(Function<MaskedEncoder, String> writer) {
      this.writer = writer;
    }
  }

  private final Sketch s = new Sketch();
  private String rows = "";

  private MaskedEncoder() {}

  static OnnxModel of(Bias bias, Head head) {
    return of(bias, head, List.of(new Dim.Symbol("batch"), new Dim.Symbol("length")));
  }

  static OnnxModel of(Bias bias, Head head, List<Dim> dims) {
    MaskedEncoder e = new MaskedEncoder();
    Sketch s = e.s;
    Tensor unused = Tensor.ofLongs(Shape.of(1, 1), 1);
    s.input(TensorType.of(DataType.INT64, dims), unused);
    s.input(TensorType.of(DataType.INT64, dims), unused);
    String words = s.op("Gather", s.weights(WORDS, WIDTH), IDS);
    String x = e.norm(s.op("Add", words, s.op("Gather", s.weights(LONGEST, WIDTH), e.positions())));
    String added = bias.writer.apply(e);
    for (int layer = 0; layer < 2; layer++) {
      String scores = s.op("MatMul", e.heads(x, 0, 2, 1, 3), e.heads(x, 0, 2, 3, 1));
      String scaled = s.op("Mul", scores, s.scalar(0.5f));
      String weights =
          s.op(
              "Softmax",
              bias.fill == 0
                  ? s.op(bias == Bias.SUBTRACTED ? "Sub" : "Add", scaled, added)
                  : s.op("Where", added, scaled, s.scalar(bias.fill)));
      String attended = s.op("MatMul", weights, e.heads(x, 0, 2, 1, 3));
      String joined = s.op("Transpose", withList("perm", 0, 2, 1, 3), attended);
      x = e.norm(s.op("Add", x, e.layer(s.op("Reshape", joined, s.longs(0, 0, WIDTH)), WIDTH)));
    }
    e.rows = x;
    return s.build(head.writer.apply(e));
  }

  private String layer(String x, int width) {
    return s.op("Add", s.op("MatMul", x, s.weights(WIDTH, width)), s.weights(width));
  }

  private String heads(String x, long... order) {
    String split = s.op("Reshape", layer(x, WIDTH), s.longs(0, 0, 2, WIDTH / 2));
    return s.op("Transpose", withList("perm", order), split);
  }

  private String norm(String x) {
    return s.op("LayerNormalization", x, s.positive(WIDTH), s.weights(WIDTH));
  }

  private String index(long value) {
    return s.constant(Tensor.ofLongs(Shape.of(), value));
  }

  private String positions() {
    return s.op("Range", index(0), s.op("Gather", s.op("Shape", IDS), index(1)), index(1));
  }

  private String truth(String value) {
    return s.op("Cast", with("to", DataType.BOOL.onnxCode()), value);
  }

  private String floats(long... newAxes) {
    return s.op("Cast", with("to", 1), s.op("Unsqueeze", MASK, s.longs(newAxes)));
  }

  private String keys() {
    return truth(floats(1, 2));
  }

  private String column() {
    return floats(2);
  }

  private String lowered(String mask, float by) {
    return s.op("Mul", s.op("Sub", s.scalar(1), mask), s.scalar(by));
  }

  private String scaled(float by) {
    return lowered(floats(1, 2), by);
  }

  private String choice(String visible, float otherwise) {
    return s.op("Where", visible, s.scalar(0), s.scalar(otherwise));
  }

  /** Whether a key is the query or before it; if the window is short, by less than that. */
  private String isEarlier(int window) {
    String distance = s.op("Sub", s.op("Unsqueeze", positions(), s.longs(1)), positions());
    String earlier = s.op("GreaterOrEqual", distance, index(0));
    return window == LONGEST
        ? earlier
        : s.op("And", earlier, s.op("Less", distance, index(window)));
  }

  private String triangle() {
    return s.constant(
        Fill.reals(
            DataType.FLOAT32,
            Shape.of(1, 1, LONGEST, LONGEST),
            i -> i % LONGEST > i / LONGEST ? LOWEST : 0));
  }

  private String square(String table) {
    String ends = s.op("Gather", s.op("Shape", IDS), s.longs(1, 1));
    return s.op("Slice", table, s.longs(0, 0), ends, s.longs(2, 3));
  }

  private String sum(String value) {
    return s.op("ReduceSum", with("keepdims", 0), value, s.longs(1));
  }

  private String max(String value) {
    return s.op("ReduceMax", withList("axes", 1), value);
  }
}
