package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;

/**
 * Joins two Transposes or two Reshapes in a row, which often undo each other. On a CPU, each
 * Transpose is a copy.
 */
public final class CancelViews implements Rule {
  @Override
  public String name() {
    return "cancel-views";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    if (node.is("Transpose")) {
      long[] order = node.intsAttribute("perm").orElse(null);
      if (order != null
          && PatternMatch.producer(node.input(0), "Transpose", graph)
              .flatMap(n -> n.intsAttribute("perm"))
              .isPresent()) {
        Splice splice = new Splice(node, graph);
        return splice.finish(splice.transpose(node.input(0), order));
      }
    }
    if (PatternMatch.isReshape(node) && graph.sizes(node.input(0)).isPresent()) {
      Splice splice = new Splice(node, graph);
      Dims shape = graph.sizes(node.output()).orElse(Dims.of(Size.ZERO));
      if (!shape.isEmpty() && splice.reshapedFrom(node.input(0)).isPresent()) {
        return splice.finish(splice.reshape(node.input(0), shape));
      }
    }
    return Outcome.NO_MATCH;
  }
}
