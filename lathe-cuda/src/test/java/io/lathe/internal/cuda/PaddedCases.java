package io.lathe.internal.cuda;

import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.pack.Packer;
import io.lathe.internal.pack.PaddedRows;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.seed.Fill;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** Small transformers that take ids and a mask, with calls whose masks are of every kind. */
final class PaddedCases {
  private static final int WORDS = 50;
  private static final int HEADS = 2;
  private static final int WIDTH = 64;
  private static final int LONGEST = 160;
  private static final Shape SAMPLE = Shape.of(3, 24);

  enum Network {
    /** Has a row for each token, which is zero for the padding. */
    TAGGER,
    /** The same, where a token sees only those before it. */
    DECODER,
    /** Returns the mean of the real tokens' rows. */
    EMBEDDER,
    /** Reads the first token's row. */
    CLASSIFIER;

    /** Returns the model with a sample that is padded on the right. */
    ModelCase build() {
      return new PaddedCases(this).model();
    }

    /** Whether a call with such a mask is to skip its padding. */
    boolean packs(Mask mask) {
      return switch (mask) {
        case FULL, RIGHT, HOLES -> true;
        case LEFT -> this != CLASSIFIER;
        case EMPTY_ROW, OTHER_VALUES -> false;
      };
    }
  }

  enum Mask {
    FULL,
    RIGHT,
    LEFT,
    HOLES,
    EMPTY_ROW,
    OTHER_VALUES;

    /** The first sequence has about half of the positions, and the last of several has one. */
    Tensor of(Shape shape) {
      long batch = shape.dim(0);
      long length = shape.dim(1);
      return Fill.integers(
          DataType.INT64,
          shape,
          i -> {
            long row = i / length;
            long at = i % length;
            long own = row > 0 && row == batch - 1 ? 1 : 1 + (length / 2 + 7 * row) % length;
            return switch (this) {
              case FULL -> 1;
              case RIGHT -> at < own ? 1 : 0;
              case LEFT -> at >= length - own ? 1 : 0;
              case HOLES -> at == 0 || (at + row) % 3 != 0 ? 1 : 0;
              case EMPTY_ROW -> row > 0 && at < own ? 1 : 0;
              case OTHER_VALUES -> at == 0 ? 2 : at < own ? 1 : 0;
            };
          });
    }
  }

  private final Network network;
  private final Net n;
  private final String ids;
  private final String mask;

  private PaddedCases(Network network) {
    this.network = network;
    this.n = new Net(network.name().length());
    TensorType open =
        TensorType.of(DataType.INT64, List.of(new Dim.Symbol("batch"), new Dim.Symbol("length")));
    this.ids = n.input(ids(SAMPLE), open);
    this.mask = n.input(Mask.RIGHT.of(SAMPLE), open);
  }

  static ModelCase call(ModelCase test, Mask mask, Shape shape) {
    List<String> names = test.model().graph().inputs();
    return test.with(Map.of(names.getFirst(), ids(shape), names.getLast(), mask.of(shape)));
  }

  private static Tensor ids(Shape shape) {
    Random random = new Random(shape.size());
    return Fill.integers(DataType.INT64, shape, _ -> random.nextInt(WORDS));
  }

  private ModelCase model() {
    String length = n.op("Gather", n.op("Shape", ids), index(1));
    String positions = n.op("Range", index(0), length, index(1));
    String words = n.op("Gather", n.weight(1, WORDS, WIDTH), ids);
    String x = norm(n.op("Add", words, n.op("Gather", n.weight(1, LONGEST, WIDTH), positions)));
    String bias = bias(positions);
    for (int layer = 0; layer < 2; layer++) {
      x = norm(n.op("Add", x, linear(attend(x, bias))));
      x = norm(n.op("Add", x, linear(n.op("Gelu", linear(x)))));
    }
    ModelCase test = n.build(network.name(), head(x));
    PaddedRows rows =
        new Packer(new Rewriter(new OrtEvaluator()))
            .paddedRows(test.model(), List.of(test.inputs()));
    return new ModelCase(test.name(), rows.zeroedIn(test.model()), test.inputs());
  }

  private String bias(String positions) {
    String keys = n.op("Unsqueeze", mask, n.longs(1, 2));
    String lowest = n.scalar(-Float.MAX_VALUE);
    if (network == Network.TAGGER) {
      return n.op("Mul", n.op("Sub", n.scalar(1), n.with("Cast", "to=1", keys)), lowest);
    }
    String visible = n.with("Cast", "to=9", keys);
    if (network == Network.DECODER) {
      String queries = n.op("Unsqueeze", positions, n.longs(1));
      visible = n.op("And", visible, n.op("LessOrEqual", positions, queries));
    }
    return n.op("Where", visible, n.scalar(0), lowest);
  }

  private String attend(String x, String bias) {
    String scores = n.op("MatMul", heads(x, "0,2,1,3"), heads(x, "0,2,3,1"));
    String weights = n.op("Softmax", n.op("Add", n.op("Mul", scores, n.scalar(0.18f)), bias));
    String mixed =
        n.with("Transpose", "perm=0,2,1,3", n.op("MatMul", weights, heads(x, "0,2,1,3")));
    return n.op("Reshape", mixed, n.longs(0, 0, WIDTH));
  }

  private String head(String x) {
    return switch (network) {
      case TAGGER, DECODER -> x;
      case CLASSIFIER -> n.op("Tanh", linear(n.with("Gather", "axis=1", x, index(0))));
      case EMBEDDER -> {
        String column = n.with("Cast", "to=1", n.op("Unsqueeze", mask, n.longs(2)));
        yield n.op("Div", sum(n.op("Mul", x, column)), n.op("Max", sum(column), n.scalar(1e-9f)));
      }
    };
  }

  private String sum(String x) {
    return n.with("ReduceSum", "keepdims=0", x, n.longs(1));
  }

  private String heads(String x, String order) {
    String split = n.op("Reshape", linear(x), n.longs(0, 0, HEADS, WIDTH / HEADS));
    return n.with("Transpose", "perm=" + order, split);
  }

  private String linear(String x) {
    String product = n.op("MatMul", x, n.weight(1 / Math.sqrt(WIDTH), WIDTH, WIDTH));
    return n.op("Add", product, n.weight(0.3, WIDTH));
  }

  private String norm(String x) {
    return n.op("LayerNormalization", x, n.constant(n.noise(0.1, 1, WIDTH)), n.weight(0.1, WIDTH));
  }

  private String index(long value) {
    return n.constant(Tensor.ofLongs(Shape.of(), value));
  }
}
