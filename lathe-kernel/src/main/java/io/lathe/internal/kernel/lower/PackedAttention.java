package io.lathe.internal.kernel.lower;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Random;
import java.util.stream.Stream;

/**
 * Attention over sequences that lie end to end, each of which sees only its own tokens. Axes:
 * token, head, feature.
 *
 * @param offsets a column with the first token of each sequence, and then the number of tokens
 * @param causal whether keys after a query's own position are hidden from it
 */
public record PackedAttention(
    View queries,
    View keys,
    View values,
    View offsets,
    float scale,
    boolean causal,
    ElementType storage,
    Formula epilogue,
    View output)
    implements Operation {
  public static final OperatorPattern PATTERN =
      new OperatorPattern(
          "packed_attention",
          "query key value offsets",
          "TOKENS SEQUENCES HEADS D DV SCALE CAUSAL HALF",
          true,
          """
          about softmax(SCALE * query * key') * value, for each head of each sequence. Sequence b has the tokens from offsets[b] up to offsets[b + 1]. CAUSAL hides the keys after a query.
          let BOUNDS = SEQUENCES + 1
          loops t<TOKENS h<HEADS
          reads query[TOKENS][HEADS][D] key[TOKENS][HEADS][D] value[TOKENS][HEADS][DV] offsets[BOUNDS][1]

          int own = 0, next = SEQUENCES;
          while (next - own > 1) {
            const int middle = (own + next) / 2;
            if (offsets[middle][0] <= t) own = middle; else next = middle;
          }
          const int first = offsets[own][0];
          int end = offsets[next][0];
          if (CAUSAL) end = t + 1;
          const auto score = [&](int k) {
            float dot = 0;
            for (int d = 0; d < D; d++) dot += query[t][h][d] * key[k][h][d];
            return dot * SCALE;
          };
          float largest = -INFINITY, sum = 0, out[DV] = {};
          for (int k = lane; k < end - first; k += LANES) largest = op::max(largest, score(first + k));
          largest = op::combine_lanes<op::MAX, LANES>(largest);
          for (int k = lane; k < end - first; k += LANES) {
            const int token = first + k;
            const float weight = expf(score(token) - largest);
            sum += weight;
            for (int c = 0; c < DV; c++) out[c] += weight * value[token][h][c];
          }
          sum = op::combine_lanes<op::SUM, LANES>(sum);
          for (int c = 0; c < DV; c++) out[c] = op::combine_lanes<op::SUM, LANES>(out[c]);
          for (int c = lane; c < DV; c += LANES) {
            yield c out[c] / sum;
          }
          """);

  /**
   * With this deviation of their logarithms, the longest of 32 texts has thrice the mean length.
   */
  private static final double SPREAD_OF_LENGTHS = 0.6;

  @Override
  public List<Formula> reads() {
    return Stream.concat(
            Stream.of(queries, keys, values, offsets).map(Formula::of), Stream.of(epilogue))
        .toList();
  }

  @Override
  public TaskKey key() {
    return new TaskKey("PackedAttention")
        .with("query", queries)
        .with("key", keys)
        .with("value", values)
        .with("offsets", offsets)
        .with("scale", scale)
        .with("causal", causal)
        .with("storage", storage)
        .with("epilogue", epilogue)
        .with("output", output);
  }

  @Override
  public List<Match> matches(Target target) {
    return new Match.Builder(PATTERN, output, target)
        .fact("TOKENS", queries.dims().dim(0))
        .fact("SEQUENCES", offsets.dims().dim(0).minus(1))
        .fact("HEADS", queries.dims().dim(1))
        .fact("D", queries.dims().dim(2))
        .fact("DV", values.dims().dim(2))
        .real("SCALE", scale)
        .flag("CAUSAL", causal)
        .storage(storage)
        .operand("query", queries)
        .operand("key", keys)
        .operand("value", values)
        .operand("offsets", offsets)
        .build(epilogue);
  }

  /** Counts the least that any offsets need, which is with sequences of one length. */
  @Override
  public OptionalLong flops() {
    long length = tokens() / sequences();
    long seen = causal ? (length + 1) / 2 : length;
    return OptionalLong.of(output.rows() * seen * Attention.flopsPerScore(queries, values));
  }

  @Override
  public String outline() {
    return "%s sequences=%s%s"
        .formatted(Outline.sizes(queries.shape()), sequences(), causal ? " causal" : "");
  }

  /** A slice of the tokens would cut through sequences. */
  @Override
  public Operation resized(Resizing to) {
    return to.coupled(
        new PackedAttention(
            to.view(queries),
            to.view(keys),
            to.view(values),
            to.view(offsets),
            scale,
            causal,
            storage,
            to.formula(epilogue),
            to.view(output)));
  }

  /** Gives each sequence one token, and shares the rest as unevenly as real texts do. */
  @Override
  public Map<Buffer, Tensor> trialContents() {
    Random random = new Random(1);
    double[] ends = new double[sequences()];
    Arrays.setAll(ends, _ -> Math.exp(SPREAD_OF_LENGTHS * random.nextGaussian()));
    Arrays.parallelPrefix(ends, Double::sum);
    long spare = Math.max(tokens() - ends.length, 0);
    Tensor contents = Tensor.zeros(DataType.INT32, Shape.of(offsets.buffer().count()));
    for (int b = 1; b <= ends.length; b++) {
      long end = b + Math.round((double) spare * ends[b - 1] / ends[ends.length - 1]);
      long at = offsets.offset() + b * offsets.layout().stride(0);
      contents.data().setAtIndex(JAVA_INT, at, (int) Math.min(end, tokens()));
    }
    return Map.of(offsets.buffer(), contents);
  }

  private long tokens() {
    return queries.shape().dim(0);
  }

  private int sequences() {
    return Math.toIntExact(offsets.shape().dim(0) - 1);
  }

  static Optional<String> refusal(SizedGraph graph, Node node) {
    return Support.when(graph.type(node.input(3)) != ElementType.I32, "its offsets are not int32")
        .or(() -> Attention.refusal(graph, node));
  }

  static Operation lower(Site site) {
    View offsets = site.operand(3);
    return new PackedAttention(
        site.operand(0),
        site.operand(1),
        site.operand(2),
        offsets.reshape(Dims.of(offsets.dims().dim(0), Size.ONE)).orElseThrow(),
        site.node.floatAttribute("scale", 1),
        site.node.intAttribute("causal", 0) != 0,
        site.storage,
        site.finish(view -> view),
        site.output(Layout.rowMajor(site.outShape)));
  }
}
