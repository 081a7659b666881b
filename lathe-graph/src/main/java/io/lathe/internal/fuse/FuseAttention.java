package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Recognises attention. Scales on the queries, the keys or the scores become one number, and masks
 * become one bias.
 *
 * <pre>
 * softmax((a·q)(b·kᵀ) · c + mask) v      →   Attention[scale = abc](q, k, v, mask)
 * softmax(where(keep, q kᵀ, −∞)) v   →   Attention(q, k, v, where(keep, 0, −∞))
 * </pre>
 */
final class FuseAttention implements Rule {
  /** How many Reshapes and Transposes may lie between a scale and the product. */
  private static final int MAX_VIEWS = 4;

  @Override
  public String name() {
    return "fuse-attention";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    Scores scores = node.is("MatMul") ? Scores.match(node.input(0), graph).orElse(null) : null;
    if (scores == null
        || !hasPlainOperands(node, graph)
        || !hasPlainOperands(scores.product(), graph)) {
      return Outcome.NO_MATCH;
    }
    if (scores.shared()) {
      return Outcome.declined("its scores or weights are also used elsewhere");
    }
    Dims result = graph.sizes(node.output()).orElseThrow();
    Dims weights = graph.sizes(node.input(0)).orElseThrow();
    if (!Shapes.sameCount(Shapes.stack(result), Shapes.stack(weights))) {
      return Outcome.declined("one matrix of weights serves several of values");
    }
    Splice splice = new Splice(node, graph);
    Node product = scores.product();
    Heads heads = new Heads(batchAndHeads(scores, splice), splice);
    PatternMatch.WithNumber query = unscaled(product.input(0), MAX_VIEWS, splice, graph);
    PatternMatch.WithNumber key = unscaled(product.input(1), MAX_VIEWS, splice, graph);
    double scale = query.number() * key.number();
    String bias = null;
    for (Scores.Step step : scores.steps()) {
      scale *=
          PatternMatch.scaled(step.node(), graph).map(PatternMatch.WithNumber::number).orElse(1.0);
      bias = biasAfter(step, bias, heads, graph);
    }
    if (!((float) scale >= Float.MIN_NORMAL && (float) scale <= Float.MAX_VALUE)) {
      return Outcome.declined("its scale is outside the range of float32");
    }
    AttentionPattern attention =
        new AttentionPattern(
            heads.operand(query.value(), product),
            heads.operand(splice.transposeMatrices(key.value()), product),
            heads.operand(node.input(1), node),
            bias,
            (float) scale,
            false,
            scores.zeroMaskedRows());
    return splice.finish(splice.reshape(attention.emit(splice), result));
  }

  /** A product with one constant matrix is a layer, as in a classifier or a router. */
  private static boolean hasPlainOperands(Node product, GraphEditor graph) {
    return PatternMatch.isFusable(product.output(), graph)
        && product.inputs().stream()
            .allMatch(v -> graph.sizes(v).filter(s -> s.rank() >= 2 && !s.isEmpty()).isPresent())
        && graph.constant(product.input(1)).filter(t -> t.shape().rank() == 2).isEmpty();
  }

  /** Takes the model's own division into batch and heads, where it shows one. */
  private static Dims batchAndHeads(Scores scores, Splice splice) {
    Dims stack = Shapes.stack(splice.sizes(scores.product().output()));
    return Stream.of(
            scores.steps().stream()
                .map(Scores.Step::node)
                .filter(n -> !PatternMatch.isReshape(n))
                .map(Node::output),
            Stream.of(scores.product().output()),
            splice.reshapedFrom(scores.product().input(0)).stream())
        .flatMap(values -> values.map(splice::sizes))
        .filter(shape -> shape.rank() == 4)
        .map(Shapes::stack)
        .filter(candidate -> Shapes.sameCount(candidate, stack))
        .findFirst()
        .orElse(Dims.of(stack.size(), Size.ONE));
  }

  /** Brings the operands of nodes with any stack of matrices to one of batch and heads. */
  private record Heads(Dims stack, Splice splice) {
    String operand(String value, Node reader) {
      Dims own = Shapes.toRank(splice.sizes(value), 2);
      Dims theirs = Shapes.stack(splice.sizes(reader.output()));
      String full = splice.expand(value, Shapes.matrices(theirs, own.dim(-2), own.dim(-1)));
      return splice.reshape(full, Shapes.matrices(stack, own.dim(-2), own.dim(-1)));
    }

    /** Does the same for a value that may go on broadcasting. */
    String mask(String value, Node reader) {
      Dims own = Shapes.toRank(splice.sizes(value), 2);
      if (Shapes.stack(splice.sizes(reader.output())).equals(stack)) {
        return value;
      }
      return Shapes.stack(own).size().is(1)
          ? splice.reshape(value, Dims.of(Size.ONE, Size.ONE, own.dim(-2), own.dim(-1)))
          : operand(value, reader);
    }
  }

  /** Does to the bias what a step does to the scores. */
  private static @Nullable String biasAfter(
      Scores.Step step, @Nullable String bias, Heads heads, GraphEditor graph) {
    Node node = step.node();
    Splice splice = heads.splice();
    DataType type = splice.dataType(node.output());
    if (node.is("Add")) {
      String term = heads.mask(node.input(1 - step.operand()), node);
      return bias == null ? term : splice.op("Add", splice.cast(bias, type), term);
    }
    if (node.is("Where")) {
      String kept = bias == null ? splice.number(type, 0) : splice.cast(bias, type);
      double number = PatternMatch.number(node.input(3 - step.operand()), graph).orElseThrow();
      String fill = splice.number(type, number);
      String condition = heads.mask(node.input(0), node);
      return step.operand() == 1
          ? splice.op("Where", condition, kept, fill)
          : splice.op("Where", condition, fill, kept);
    }
    if (bias == null || node.is("Cast") || PatternMatch.isReshape(node)) {
      return bias;
    }
    double number = PatternMatch.number(node.input(1 - step.operand()), graph).orElseThrow();
    return splice.op(node.op(), splice.cast(bias, type), splice.number(type, number));
  }

  /** Returns a value without the factor that it was last multiplied by, and that factor. */
  private static PatternMatch.WithNumber unscaled(
      String value, int views, Splice splice, GraphEditor graph) {
    PatternMatch.WithNumber plain = new PatternMatch.WithNumber(value, 1);
    Node node = graph.producer(value).orElse(null);
    if (node == null || views < 0) {
      return plain;
    }
    if (!node.is("Transpose") && !PatternMatch.isReshape(node)) {
      return PatternMatch.scaled(node, graph).orElse(plain);
    }
    PatternMatch.WithNumber inner = unscaled(node.input(0), views - 1, splice, graph);
    if (inner.value().equals(node.input(0))) {
      return plain;
    }
    List<String> operands = new ArrayList<>(node.inputs());
    operands.set(0, inner.value());
    return new PatternMatch.WithNumber(splice.copy(node, operands), inner.number());
  }
}
