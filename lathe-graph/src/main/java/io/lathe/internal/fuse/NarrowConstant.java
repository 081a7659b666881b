package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/**
 * Keeps one copy of a constant that repeats along leading axes, as the embedding of token type 0
 * does once it is folded.
 *
 * <pre>
 * x + [[c, c, c], [c, c, c]]   →   x + c
 * </pre>
 */
final class NarrowConstant implements Rule {
  @Override
  public String name() {
    return "narrow-constant";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    if (!node.is("Add") && !node.is("Mul")) {
      return Outcome.NO_MATCH;
    }
    int side = graph.constant(PatternMatch.unexpanded(node.input(0), graph)).isPresent() ? 0 : 1;
    String source = PatternMatch.unexpanded(node.input(side), graph);
    Tensor constant = graph.constant(source).orElse(null);
    if (constant == null
        || !PatternMatch.isFusable(node.input(side), graph)
        || !PatternMatch.keepsShape(node, node.input(1 - side), graph)) {
      return Outcome.NO_MATCH;
    }
    MemorySegment data = constant.data();
    long[] dims = constant.shape().toArray();
    for (int axis = 0; axis < dims.length - 1 && data.byteSize() > 0; axis++) {
      long period = data.byteSize() / dims[axis];
      if (data.asSlice(period).mismatch(data.asSlice(0, data.byteSize() - period)) >= 0) {
        break;
      }
      data = data.asSlice(0, period);
      dims[axis] = 1;
    }
    if (data.byteSize() == constant.data().byteSize() && source.equals(node.input(side))) {
      return Outcome.NO_MATCH;
    }
    Splice splice = new Splice(node, graph);
    List<String> operands = new ArrayList<>(node.inputs());
    // A copy, so that the whole can be freed.
    operands.set(
        side, splice.constant(Tensor.wrap(constant.dataType(), Shape.of(dims), data).copy()));
    return splice.finish(splice.copy(node, operands));
  }
}
