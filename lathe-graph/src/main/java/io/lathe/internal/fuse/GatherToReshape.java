package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Arrays;

/**
 * Replaces a gather of all elements in their own order, which is how Hugging Face's models reshape
 * a mask.
 *
 * <pre>
 * GatherND(mask, [[0, 0], [0, 1], ...])   →   Reshape(mask)
 * </pre>
 */
final class GatherToReshape implements Rule {
  @Override
  public String name() {
    return "gather-to-reshape";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    if (!node.is("GatherND") && !node.is("Gather")) {
      return Outcome.NO_MATCH;
    }
    Tensor indices = graph.constant(node.input(1)).orElse(null);
    Shape from = graph.shape(node.input(0)).orElse(null);
    Shape to = graph.shape(node.output()).orElse(null);
    if (indices == null
        || from == null
        || to == null
        || to.size() != from.size()
        || to.size() == 0
        || node.intAttribute("batch_dims", 0) != 0) {
      return Outcome.NO_MATCH;
    }
    long[] extents =
        node.is("Gather")
            ? new long[] {from.dim((int) node.intAttribute("axis", 0))}
            : Arrays.copyOf(from.toArray(), (int) indices.shape().dim(-1));
    if (!countsUp(indices, extents)) {
      return Outcome.NO_MATCH;
    }
    Splice splice = new Splice(node, graph);
    return splice.finish(splice.reshape(node.input(0), to));
  }

  private static boolean countsUp(Tensor indices, long[] extents) {
    for (long at = 0; at < indices.shape().size(); at += extents.length) {
      long rest = at / extents.length;
      for (int axis = extents.length - 1; axis >= 0; axis--) {
        if (indices.getLong(at + axis) != rest % extents[axis]) {
          return false;
        }
        rest /= extents[axis];
      }
    }
    return true;
  }
}
