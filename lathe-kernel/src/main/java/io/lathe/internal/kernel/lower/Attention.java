package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Dims;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * {@code softmax(scale · query keyᵀ + bias) value}. Axes: batch, head, position, feature.
 *
 * @param causal whether keys after a query's own position are hidden from it
 * @param zeroMaskedRows whether a query from which all keys are hidden gives zeros, not NaN
 */
public record Attention(
    View queries,
    View keys,
    View values,
    Formula bias,
    float scale,
    boolean causal,
    boolean zeroMaskedRows,
    ElementType storage,
    Formula epilogue,
    View output)
    implements Operation {
  public static final OperatorPattern PATTERN =
      new OperatorPattern(
          "attention",
          "query key value bias",
          "BATCH HEADS QUERIES KEYS D DV SCALE CAUSAL ZERO_MASKED_ROWS BIAS_BY_QUERY HALF",
          true,
          """
          about softmax(SCALE * query * key' + bias) * value, for each head. CAUSAL hides the keys after a query.
          loops b<BATCH h<HEADS q<QUERIES
          reads query[BATCH][HEADS][QUERIES][D] key[BATCH][HEADS][KEYS][D] value[BATCH][HEADS][KEYS][DV] bias[BATCH][HEADS][QUERIES][KEYS]

          const auto score = [&](int k) {
            float dot = 0;
            for (int d = 0; d < D; d++) dot += query[b][h][q][d] * key[b][h][k][d];
            return dot * SCALE + bias[b][h][q][k];
          };
          int visible = KEYS;
          if (CAUSAL) visible = op::min(visible, q + 1);
          float largest = -INFINITY, sum = 0, out[DV] = {};
          for (int k = lane; k < visible; k += LANES) largest = op::max(largest, score(k));
          largest = op::combine_lanes<op::MAX, LANES>(largest);
          for (int k = lane; k < visible; k += LANES) {
            const float weight = expf(score(k) - largest);
            sum += weight;
            for (int c = 0; c < DV; c++) out[c] += weight * value[b][h][k][c];
          }
          sum = op::combine_lanes<op::SUM, LANES>(sum);
          for (int c = 0; c < DV; c++) out[c] = op::combine_lanes<op::SUM, LANES>(out[c]);
          for (int c = lane; c < DV; c += LANES) {
            float result = out[c] / sum;
            if (ZERO_MASKED_ROWS) result = largest == -INFINITY ? 0.0f : result;
            yield c result;
          }
          """);

  /** A lane of the general attention kernel keeps a 32nd of a row of values in its registers. */
  private static final int MAX_HEAD_SIZE = 1024;

  @Override
  public List<Formula> reads() {
    return List.of(Formula.of(queries), Formula.of(keys), Formula.of(values), bias, epilogue);
  }

  /** A bias as large as the scores is better made in the kernel, if it is made of constants. */
  @Override
  public Optional<Formula> streamed() {
    return Optional.of(bias)
        .filter(
            _ ->
                bias.asView()
                    .filter(view -> view.dims().size().equals(view.buffer().size()))
                    .isPresent());
  }

  @Override
  public boolean suits(Operation other) {
    return other instanceof Attention changed
        && (changed.bias.equals(bias)
            || changed.bias.asView().filter(view -> view.layout().step(-1).is(1)).isPresent()
            || changed.bias.loads().stream().allMatch(View::isConstant));
  }

  @Override
  public TaskKey key() {
    return new TaskKey("Attention")
        .with("query", queries)
        .with("key", keys)
        .with("value", values)
        .with("bias", bias)
        .with("scale", scale)
        .with("causal", causal)
        .with("zeroMaskedRows", zeroMaskedRows)
        .with("storage", storage)
        .with("epilogue", epilogue)
        .with("output", output);
  }

  @Override
  public List<Match> matches(Target target) {
    Dims query = queries.dims();
    return new Match.Builder(PATTERN, output, target)
        .fact("BATCH", query.dim(0))
        .fact("HEADS", query.dim(1))
        .fact("QUERIES", query.dim(2))
        .fact("KEYS", keys.dims().dim(2))
        .fact("D", query.dim(3))
        .fact("DV", values.dims().dim(3))
        .real("SCALE", scale)
        .flag("CAUSAL", causal)
        .flag("ZERO_MASKED_ROWS", zeroMaskedRows)
        .flag("BIAS_BY_QUERY", bias.loads().stream().anyMatch(Attention::variesByRow))
        .storage(storage)
        .operand("query", queries)
        .operand("key", keys)
        .operand("value", values)
        .operand("bias", bias, query.with(3, keys.dims().dim(2)))
        .build(epilogue);
  }

  @Override
  public OptionalLong flops() {
    return OptionalLong.of(
        output.rows() / queryCount() * scores() * flopsPerScore(queries, values));
  }

  static long flopsPerScore(View queries, View values) {
    return 2 * (queries.shape().dim(-1) + values.shape().dim(-1)) + Softmax.FLOPS_PER_VALUE;
  }

  @Override
  public String outline() {
    return "%s keys=%s%s"
        .formatted(Outline.sizes(queries.shape()), keyCount(), causal ? " causal" : "");
  }

  @Override
  public Operation resized(Resizing to) {
    return new Attention(
        to.view(queries),
        to.view(keys),
        to.view(values),
        to.formula(bias),
        scale,
        causal,
        zeroMaskedRows,
        storage,
        to.formula(epilogue),
        to.output(output, 1));
  }

  private static boolean variesByRow(View view) {
    return view.dims().rank() > 1 && !view.dims().dim(-2).is(1) && !view.layout().step(-2).is(0);
  }

  private long queryCount() {
    return queries.shape().dim(2);
  }

  private long keyCount() {
    return keys.shape().dim(2);
  }

  /** Returns how many scores one head needs. */
  private long scores() {
    long ramp = causal ? Math.min(queryCount(), keyCount()) : 0;
    return ramp * (ramp + 1) / 2 + (queryCount() - ramp) * keyCount();
  }

  static Optional<String> refusal(SizedGraph graph, Node node) {
    return Support.when(
        Support.mayExceed(graph.dims(node.output()).dim(-1), MAX_HEAD_SIZE),
        "its heads are wider than " + MAX_HEAD_SIZE);
  }

  /** The result is written with heads inside positions, as the next product wants to read it. */
  static Operation lower(Site site) {
    Node node = site.node;
    Dims out = site.outShape;
    Dims scores = out.with(3, site.operand(1).dims().dim(2));
    return new Attention(
        site.operand(0),
        site.operand(1),
        site.operand(2),
        node.hasInput(3)
            ? Formula.of(site.operand(3).broadcast(scores))
            : new Formula(List.of(new Formula.Real(0))),
        node.floatAttribute("scale", 1),
        node.intAttribute("causal", 0) != 0,
        node.intAttribute("zero_masked_rows", 0) != 0,
        site.storage,
        site.finish(view -> view),
        site.output(Layout.dense(out, new int[] {0, 2, 1, 3})));
  }
}
