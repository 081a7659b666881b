package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import io.lathe.internal.size.Dims;
import io.lathe.tensor.Tensor;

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
    Dims from = graph.sizes(node.input(0)).orElse(null);
    Dims to = graph.sizes(node.output()).orElse(null);
    if (from == null || to == null || to.isEmpty() || node.intAttribute("batch_dims", 0) != 0) {
      return Outcome.NO_MATCH;
    }
    Tensor constant = graph.constant(node.input(1)).orElse(null);
    Indices indices = Indices.of(node, graph).orElse(null);
    boolean inOrder =
        constant == null
            ? indices != null && indices.countUp() && indices.coverAll()
            : indices != null
                && Shapes.sameCount(from, to)
                && indices.extents().isFixed()
                && countsUp(constant, indices.extents().fixed().toArray());
    Splice splice = new Splice(node, graph);
    return inOrder ? splice.finish(splice.reshape(node.input(0), to)) : Outcome.NO_MATCH;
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
