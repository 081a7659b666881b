package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import io.lathe.internal.size.Dims;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Takes over a norm that is a single operator. A scale or bias that broadcasts follows as a node.
 *
 * <pre>
 * LayerNormalization(x, s, b)   →   LayerNorm(x, s, b)
 * RMSNormalization(x, s)        →   RmsNorm(x, s)
 * </pre>
 */
final class AdoptNorm implements Rule {
  @Override
  public String name() {
    return "adopt-norm";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    boolean layer = node.is("LayerNormalization");
    if (!layer && !node.is("RMSNormalization") && !node.is("SimplifiedLayerNormalization")) {
      return Outcome.NO_MATCH;
    }
    String x = node.input(0);
    List<String> parameters =
        node.hasInput(2) && layer ? List.of(node.input(1), node.input(2)) : List.of(node.input(1));
    if (!PatternMatch.isFusable(x, graph)
        || !parameters.stream().allMatch(p -> suits(p, x, graph))) {
      return Outcome.NO_MATCH;
    }
    if (!PatternMatch.onlyFirstOutputIsUsed(node, graph)) {
      return Outcome.declined("its statistics are used");
    }
    Dims shape = graph.sizes(x).orElseThrow();
    long axis = node.intAttribute("axis", -1);
    if (axis < -shape.rank() || axis >= shape.rank()) {
      return Outcome.NO_MATCH;
    }
    int first = Math.floorMod(axis, shape.rank());
    List<Integer> axes = IntStream.range(first, shape.rank()).boxed().toList();
    NormPattern norm =
        new NormPattern(
            layer ? NormPattern.LAYER : NormPattern.RMS,
            x,
            axes,
            node.floatAttribute("epsilon", 1e-5f));
    if (!norm.fits(shape)) {
      return Outcome.NO_MATCH;
    }
    Dims row = Shapes.toRank(new Dims(shape.sizes().subList(first, shape.rank())), shape.rank());
    Splice splice = new Splice(node, graph);
    if (parameters.stream().allMatch(p -> Shapes.toRank(splice.sizes(p), row.rank()).equals(row))) {
      return splice.finish(norm.emit(splice, parameters));
    }
    String scaled = splice.op("Mul", norm.emit(splice), parameters.getFirst());
    return splice.finish(
        parameters.size() == 1 ? scaled : splice.op("Add", scaled, parameters.getLast()));
  }

  private static boolean suits(String parameter, String x, GraphEditor graph) {
    Dims shape = graph.sizes(x).orElseThrow();
    return PatternMatch.hasType(parameter, graph.type(x).orElseThrow().dataType(), graph)
        && graph.sizes(parameter).filter(own -> Shapes.broadcastsTo(own, shape)).isPresent();
  }
}
