package io.lathe.internal.pack;

import io.lathe.internal.element.ConstantRanges;
import io.lathe.internal.element.Indexing;
import io.lathe.internal.element.RangeAnalysis;
import io.lathe.internal.element.TensorElement;
import io.lathe.internal.element.ValueRange;
import io.lathe.internal.precision.Bounds;
import io.lathe.internal.size.Size;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A graph with one of its inputs taken as the mask, and what its values hold at each kind of token.
 */
final class MaskedGraph {
  private final OpenGraph flow;
  private final TokenMask mask;
  private final TokenFlow tokens;
  private final Indexing indexing;
  private final ConstantRanges constants = new ConstantRanges();
  private final Map<Map<Size, Boolean>, RangeAnalysis> evaluators = new HashMap<>();
  private final Size sequence;
  private final Size position;
  private final Size laterPosition;
  private final Size otherPosition;
  private @Nullable Bounds bounds;

  MaskedGraph(OpenGraph flow, TokenMask mask) {
    this.flow = flow;
    this.mask = mask;
    this.tokens = new TokenFlow(flow, mask.input());
    this.indexing = new Indexing(flow);
    this.sequence = indexing.anyIndex("sequence", tokens.batch());
    this.position = indexing.anyIndex("position", tokens.length());
    this.laterPosition = indexing.below(position.plus(Size.symbol("#distance")), tokens.length());
    this.otherPosition = indexing.anyIndex("other position", tokens.length());
  }

  OpenGraph flow() {
    return flow;
  }

  TokenMask mask() {
    return mask;
  }

  TokenFlow tokens() {
    return tokens;
  }

  Indexing indexing() {
    return indexing;
  }

  /** Returns any sequence of the batch: the one that all assumptions are about. */
  Size sequence() {
    return sequence;
  }

  /** Returns any position in it. */
  Size position() {
    return position;
  }

  /** Returns any position after {@link #position}. */
  Size laterPosition() {
    return laterPosition;
  }

  /** Returns any position, unrelated to those two. */
  Size otherPosition() {
    return otherPosition;
  }

  /** Returns an evaluator for the calls in which some positions are real, or padding. */
  RangeAnalysis assuming(Map<Size, Boolean> real) {
    return evaluators.computeIfAbsent(real, _ -> new MaskedRanges(this, constants, real));
  }

  /** Returns the coordinates of any feature of the token at {@link #position}. */
  List<Size> coordinates(TokenLayout layout) {
    List<TokenLayout.Factor> factors = layout.factors();
    return layout.coordinates(
        i ->
            switch (factors.get(i).kind()) {
              case BATCH -> sequence;
              case LENGTH -> position;
              case FEATURE -> indexing.anyIndex("feature " + i, factors.get(i).size());
            });
  }

  /** Returns what a value that has a layout holds at real tokens, or at padded ones. */
  ValueRange at(String value, boolean real) {
    TensorElement element =
        new TensorElement(value, coordinates(tokens.layout(value).orElseThrow()));
    return assuming(Map.of(position, real)).of(element);
  }

  /** Returns what the weights prove of all of a float value's elements. */
  ValueRange bound(String value) {
    if (bounds == null) {
      bounds = new Bounds(flow.graph());
    }
    double proved = bounds.peak(value);
    double peak = Double.isFinite(proved) ? proved : MaskedRanges.LARGEST_ACTIVATION;
    return ValueRange.between(-peak, peak);
  }
}
