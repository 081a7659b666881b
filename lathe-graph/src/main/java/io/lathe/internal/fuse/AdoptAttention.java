package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Takes over the standard's Attention, where it has no cache and no cap on its scores. A key and
 * value head that several query heads share is repeated for each.
 */
final class AdoptAttention implements Rule {
  private static final Set<String> UNDERSTOOD =
      Set.of(
          "is_causal",
          "kv_num_heads",
          "q_num_heads",
          "qk_matmul_output_mode",
          "scale",
          "softcap",
          "softmax_precision");

  @Override
  public String name() {
    return "adopt-attention";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    if (!node.is("Attention")
        || !IntStream.range(0, 3).allMatch(i -> isOperand(node.input(i), graph))) {
      return Outcome.NO_MATCH;
    }
    if (IntStream.range(4, node.inputs().size()).anyMatch(node::hasInput)
        || !PatternMatch.onlyFirstOutputIsUsed(node, graph)) {
      return Outcome.declined("it has a cache, or its scores are used");
    }
    if (node.floatAttribute("softcap", 0) != 0
        || !UNDERSTOOD.containsAll(node.attributes().keySet())) {
      return Outcome.declined("it caps or windows its scores");
    }
    Splice splice = new Splice(node, graph);
    String query = byHead(node.input(0), node.intAttribute("q_num_heads", 0), splice);
    String key = byHead(node.input(1), node.intAttribute("kv_num_heads", 0), splice);
    String value = byHead(node.input(2), node.intAttribute("kv_num_heads", 0), splice);
    if (query == null || key == null || value == null) {
      return Outcome.NO_MATCH;
    }
    Dims q = splice.sizes(query);
    Dims k = splice.sizes(key);
    Dims v = splice.sizes(value);
    if (!k.equals(Dims.of(q.dim(0), v.dim(1), v.dim(2), q.dim(3)))
        || !v.dim(0).equals(q.dim(0))
        || !Shapes.divides(k.dim(1), q.dim(1))
        || !q.dim(3).isFixed()
        || splice.dataType(value) != splice.dataType(query)) {
      return Outcome.NO_MATCH;
    }
    String bias = null;
    if (node.hasInput(3)) {
      Dims scores = Shapes.matrices(Shapes.stack(q), q.dim(2), k.dim(2));
      bias = bias(node.input(3), scores, splice, graph);
      if (bias == null) {
        return Outcome.declined("its mask does not cover every key");
      }
    }
    float scale = node.floatAttribute("scale", (float) (1 / Math.sqrt((double) q.dim(3).value())));
    if (!(scale > 0)) {
      return Outcome.declined("its scale is not positive");
    }
    String result =
        new AttentionPattern(
                query,
                repeated(key, q.dim(1), splice),
                repeated(value, q.dim(1), splice),
                bias,
                scale,
                node.intAttribute("is_causal", 0) != 0,
                bias != null)
            .emit(splice);
    return splice.finish(
        splice.sizes(node.input(0)).rank() == 3
            ? AttentionPattern.joinHeads(result, splice)
            : result);
  }

  private static boolean isOperand(String value, GraphEditor graph) {
    return PatternMatch.isFusable(value, graph) && !graph.sizes(value).orElseThrow().isEmpty();
  }

  private static @Nullable String byHead(String value, long heads, Splice splice) {
    Dims shape = splice.sizes(value);
    if (shape.rank() == 3 && heads > 0 && Shapes.divides(Size.of(heads), shape.dim(2))) {
      return AttentionPattern.splitHeads(value, Size.of(heads), splice);
    }
    return shape.rank() == 4 ? value : null;
  }

  private static String repeated(String value, Size heads, Splice splice) {
    Dims own = splice.sizes(value);
    String apart = splice.reshape(value, own.then(2, Size.ONE, own.dim(2), own.dim(3)));
    String groups =
        splice.expand(apart, own.then(2, heads.floorDiv(own.dim(1)), own.dim(2), own.dim(3)));
    return splice.reshape(groups, own.then(1, heads, own.dim(2), own.dim(3)));
  }

  /** A mask with fewer keys is padded, not broadcast. */
  private static @Nullable String bias(String mask, Dims scores, Splice splice, GraphEditor graph) {
    Dims shape = graph.sizes(mask).orElse(Dims.of());
    if (shape.rank() == 0
        || !shape.dim(-1).equals(scores.dim(-1))
        || !Shapes.broadcastsTo(shape, scores)) {
      return null;
    }
    if (PatternMatch.hasType(mask, DataType.BOOL, graph)) {
      String zero = splice.number(DataType.FLOAT32, 0);
      return splice.op(
          "Where", mask, zero, splice.number(DataType.FLOAT32, Double.NEGATIVE_INFINITY));
    }
    if (!PatternMatch.isFusable(mask, graph)) {
      return null;
    }
    // ONNX Runtime, the oracle, reads the type's lowest number as −∞.
    DataType type = splice.dataType(mask);
    double lowest = type == DataType.FLOAT16 ? -65504 : -Float.MAX_VALUE;
    String hidden = splice.op("Equal", mask, splice.number(type, lowest));
    return splice.op("Where", hidden, splice.number(type, Double.NEGATIVE_INFINITY), mask);
  }
}
