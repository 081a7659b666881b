package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;

/**
 * Gives a norm the constant scale and bias that follow it, if they lie along its own axis.
 *
 * <pre>
 * LayerNorm(x, ones) · s   →   LayerNorm(x, s)
 * LayerNorm(x, s) + b      →   LayerNorm(x, s, b)
 * </pre>
 */
final class FoldAffineIntoNorm implements Rule {
  @Override
  public String name() {
    return "fold-affine-into-norm";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    if (!node.is("Mul") && !node.is("Add")) {
      return Outcome.NO_MATCH;
    }
    int side = graph.constant(node.input(0)).isPresent() ? 1 : 0;
    String parameter = node.input(1 - side);
    Tensor constant = graph.constant(parameter).orElse(null);
    Node norm = graph.producer(node.input(side)).filter(NormPattern::isNorm).orElse(null);
    if (constant == null
        || norm == null
        || !(node.is("Mul")
            ? NormPattern.isPlain(norm, graph)
            : norm.op().equals(NormPattern.LAYER) && !norm.hasInput(2))) {
      return Outcome.NO_MATCH;
    }
    if (graph.isShared(norm.output())) {
      return Outcome.declined("the output of " + norm + " is also used elsewhere");
    }
    long width = graph.shape(norm.input(1)).orElseThrow().size();
    if (!PatternMatch.keepsShape(node, norm.output(), graph)
        || constant.shape().size() != width
        || !Shapes.toRank(Dims.of(constant.shape()), 1).dim(-1).is(width)) {
      return Outcome.declined("the constant does not lie along the normalized axis");
    }
    Splice splice = new Splice(node, graph);
    List<String> operands = new ArrayList<>(norm.inputs().subList(0, node.is("Mul") ? 1 : 2));
    operands.add(splice.reshape(parameter, Dims.of(Size.of(width))));
    return splice.finish(splice.copy(norm, operands));
  }
}
