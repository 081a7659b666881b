package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import io.lathe.internal.size.Dims;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Takes over ONNX Runtime's norms of a sum.
 *
 * <pre>
 * SkipLayerNormalization(x, skip, s, b, bias)   →   LayerNorm(x + bias + skip, s, b)
 * </pre>
 */
final class AdoptSkipNorm implements Rule {
  private static final int SUM = 3;

  @Override
  public String name() {
    return "adopt-skip-norm";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    boolean layer = PatternMatch.isContrib(node, "SkipLayerNormalization");
    if ((!layer && !PatternMatch.isContrib(node, "SkipSimplifiedLayerNormalization"))
        || !node.inputs().stream().allMatch(v -> v.isEmpty() || PatternMatch.isFusable(v, graph))) {
      return Outcome.NO_MATCH;
    }
    if (node.outputs().stream().limit(SUM).skip(1).anyMatch(graph::isUsed)) {
      return Outcome.declined("its statistics are used");
    }
    Splice splice = new Splice(node, graph);
    Dims shape = splice.sizes(node.input(0));
    List<String> parameters =
        layer && node.hasInput(3) ? List.of(node.input(2), node.input(3)) : List.of(node.input(2));
    if (shape.rank() < 2
        || shape.isEmpty()
        || !shape.dim(-1).isFixed()
        || !Shapes.broadcastsTo(splice.sizes(node.input(1)), shape)
        || !parameters.stream().allMatch(p -> splice.sizes(p).equals(Dims.of(shape.dim(-1))))) {
      return Outcome.NO_MATCH;
    }
    int bias = layer ? 4 : 3;
    String x =
        node.hasInput(bias) ? splice.op("Add", node.input(0), node.input(bias)) : node.input(0);
    String sum = splice.op("Add", x, node.input(1));
    float epsilon = node.floatAttribute("epsilon", 1e-12f);
    NormPattern norm =
        new NormPattern(
            layer ? NormPattern.LAYER : NormPattern.RMS, sum, List.of(shape.rank() - 1), epsilon);
    Map<String, String> results =
        new HashMap<>(Map.of(node.output(), norm.emit(splice, parameters)));
    if (node.outputs().size() > SUM && graph.isUsed(node.outputs().get(SUM))) {
      results.put(node.outputs().get(SUM), sum);
    }
    return splice.finish(results);
  }
}
