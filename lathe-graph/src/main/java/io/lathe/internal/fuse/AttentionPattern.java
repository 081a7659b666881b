package io.lathe.internal.fuse;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.Floats;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The operands and attributes of a fused Attention node. */
record AttentionPattern(
    String query,
    String key,
    String value,
    @Nullable String bias,
    float scale,
    boolean causal,
    boolean zeroMaskedRows) {

  /** Any score below 10¹² is lost in rounding when a number as low as this is added to it. */
  static final double SWAMPING = -1e20;

  static Optional<AttentionPattern> of(Node node) {
    if (!PatternMatch.isFused(node, "Attention")) {
      return Optional.empty();
    }
    return Optional.of(
        new AttentionPattern(
            node.input(0),
            node.input(1),
            node.input(2),
            node.hasInput(3) ? node.input(3) : null,
            node.floatAttribute("scale", 1),
            node.intAttribute("causal", 0) != 0,
            node.intAttribute("zero_masked_rows", 0) != 0));
  }

  AttentionPattern withMasks(@Nullable String otherBias, boolean otherCausal) {
    return new AttentionPattern(query, key, value, otherBias, scale, otherCausal, zeroMaskedRows);
  }

  String emit(Splice splice) {
    List<String> operands = new ArrayList<>(List.of(query, key, value));
    if (bias != null) {
      operands.add(splice.reshape(bias, Shapes.toRank(splice.sizes(bias), 4)));
    }
    return splice.fused(
        "Attention",
        Map.of(
            "scale", new Attribute.Real(scale),
            "causal", new Attribute.Int(causal ? 1 : 0),
            "zero_masked_rows", new Attribute.Int(zeroMaskedRows ? 1 : 0)),
        operands);
  }

  /** Reads {@code [B,S,H·D]} as {@code [B,H,S,D]}. */
  static String splitHeads(String tokens, Size heads, Splice splice) {
    Dims shape = splice.sizes(tokens);
    Dims split = Dims.of(shape.dim(0), shape.dim(1), heads, shape.dim(2).floorDiv(heads));
    return splice.transpose(splice.reshape(tokens, split), 0, 2, 1, 3);
  }

  /** Reads {@code [B,H,S,D]} as {@code [B,S,H·D]}. */
  static String joinHeads(String heads, Splice splice) {
    Dims shape = splice.sizes(heads);
    Dims joined = Dims.of(shape.dim(0), shape.dim(2), shape.dim(1).times(shape.dim(3)));
    return splice.reshape(splice.transpose(heads, 0, 2, 1, 3), joined);
  }

  /**
   * Adds the matrix that is 0 where a causal query sees a key, and −∞ elsewhere. Sizes are fixed.
   */
  String causalBias(Splice splice) {
    long keys = splice.sizes(key).dim(2).value();
    return splice.constant(
        Floats.tensor(
            DataType.FLOAT32,
            Shape.of(1, 1, splice.sizes(query).dim(2).value(), keys),
            i -> i % keys > i / keys ? Double.NEGATIVE_INFINITY : 0));
  }
}
