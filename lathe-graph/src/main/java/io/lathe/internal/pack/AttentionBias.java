package io.lathe.internal.pack;

import io.lathe.internal.element.TensorElement;
import io.lathe.internal.element.ValueRange;
import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Size;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** What the bias of one Attention does to real and padded tokens, in every call. */
final class AttentionBias {
  private static final ValueRange HIDDEN = ValueRange.of(Double.NEGATIVE_INFINITY);

  /** Where a key lies, seen from a query. */
  private enum Side {
    EARLIER,
    SAME,
    LATER
  }

  private final MaskedGraph graph;
  private final Node node;
  private final TokenLayout keys;

  /** Whether the queries are the same tokens as the keys, in the same layout. */
  private final boolean isSelfAttention;

  private double scoreBound = Double.NaN;

  private AttentionBias(MaskedGraph graph, Node node, TokenLayout keys) {
    this.graph = graph;
    this.node = node;
    this.keys = keys;
    this.isSelfAttention = isLike(0, keys);
  }

  /**
   * Returns nothing unless the node is an Attention with a bias, whose keys and values are tokens.
   */
  static Optional<AttentionBias> of(Node node, MaskedGraph graph) {
    if (!OpenGraph.isAttention(node) || !node.hasInput(3) || !graph.flow().hasDims(node)) {
      return Optional.empty();
    }
    return graph
        .tokens()
        .layout(node.input(1))
        .filter(keys -> keys.isLength(2) && !keys.hasTokens(3))
        .map(keys -> new AttentionBias(graph, node, keys))
        .filter(bias -> bias.isLike(2, bias.keys));
  }

  private boolean isLike(int operand, TokenLayout layout) {
    return graph
        .tokens()
        .layout(node.input(operand))
        .filter(own -> own.axes().subList(0, 3).equals(layout.axes().subList(0, 3)))
        .isPresent();
  }

  /** Whether padded keys get a lower bias than a real one, which shows what marks the padding. */
  boolean lowersPadding() {
    return padded().high() < visible().low();
  }

  /** Says why the attention cannot be packed, after its name. */
  String fault() {
    return hidesPadding()
        ? "gives NaN for padded tokens"
        : "may give weight to padded keys, whose bias is up to " + (float) padded().high();
  }

  /** Whether no real query gives any weight at all to a padded key. */
  boolean hidesPadding() {
    return isHidden(padded());
  }

  /**
   * Whether each real query sees exactly the real keys, or with {@code causal} those up to itself.
   */
  boolean isPlain(boolean causal) {
    ValueRange later = at(Side.LATER, true, true);
    return isSelfAttention
        && visible().is(0)
        && at(Side.EARLIER, true, true).is(0)
        && (causal ? isHidden(later) : later.is(0));
  }

  /**
   * Returns the positions that must be real if every padded query is to see some key. One that sees
   * none gets NaN, which the next layer carries to all tokens, as a weight of zero does not stop
   * it.
   */
  Optional<List<Long>> keepsPaddingFinite() {
    if (!isSelfAttention) {
      return Optional.of(List.of());
    }
    boolean guarded = node.intAttribute("zero_masked_rows", 0) != 0;
    boolean seesEarlier = at(Side.EARLIER, false, true).isFinite();
    if (guarded
        || at(Side.SAME, false, false).isFinite()
        || (seesEarlier && at(Side.LATER, false, true).isFinite())) {
      return Optional.of(List.of());
    }
    return seesEarlier ? Optional.of(List.of(0L)) : Optional.empty();
  }

  /** Returns the bias of a key that every real query has: itself, or else any real one. */
  private ValueRange visible() {
    return at(Side.SAME, true, true);
  }

  private ValueRange padded() {
    return isSelfAttention
        ? at(Side.EARLIER, true, false).union(at(Side.LATER, true, false))
        : at(Side.SAME, true, false);
  }

  private boolean isHidden(ValueRange bias) {
    double gap = visible().low() - bias.high() - MaskedRanges.UNDERFLOW;
    if (!visible().isModerate() || !(gap > 0)) {
      return false;
    }
    if (gap >= 2 * MaskedRanges.LARGEST_ACTIVATION) {
      return true;
    }
    if (Double.isNaN(scoreBound)) {
      scoreBound = new ScoreBound(graph).of(node);
    }
    return gap >= 2 * scoreBound;
  }

  private ValueRange at(Side side, boolean realQuery, boolean realKey) {
    boolean causal = node.intAttribute("causal", 0) != 0;
    if (causal && (side == Side.LATER || !isSelfAttention)) {
      return isSelfAttention ? HIDDEN : ValueRange.ANY;
    }
    Size key = side == Side.LATER ? graph.laterPosition() : graph.position();
    Size query = side == Side.EARLIER ? graph.laterPosition() : graph.position();
    Map<Size, Boolean> real = new HashMap<>(Map.of(key, realKey));
    if (isSelfAttention) {
      real.putIfAbsent(query, realQuery);
    } else {
      query = graph.indexing().anyIndex("query", graph.flow().dims(node.input(0)).get(2));
    }
    List<Size> head = graph.coordinates(keys);
    List<Size> scores = List.of(head.get(0), head.get(1), query, key);
    List<Size> dims = graph.flow().dims(node.input(3));
    return graph
        .assuming(real)
        .of(
            new TensorElement(
                node.input(3),
                IntStream.range(0, scores.size())
                    .mapToObj(axis -> dims.get(axis).is(1) ? Size.ZERO : scores.get(axis))
                    .toList()));
  }
}
