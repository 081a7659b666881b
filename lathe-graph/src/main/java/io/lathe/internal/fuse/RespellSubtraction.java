package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.List;

/**
 * Brings what a model subtracts from its scores to a form that {@link FuseAttention} knows. A
 * softmax takes off each row's maximum by itself, and a negated mask rounds alike.
 *
 * <pre>
 * Softmax(scores − max(scores))   →   Softmax(scores)
 * Softmax(scores − mask)          →   Softmax(scores + (−mask))
 * </pre>
 */
final class RespellSubtraction implements Rule {
  @Override
  public String name() {
    return "respell-subtraction";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    Node sub =
        Scores.isSoftmaxOfRows(node, graph)
            ? PatternMatch.producer(node.input(0), "Sub", graph).orElse(null)
            : null;
    if (sub == null
        || graph.sizes(sub.input(1)).isEmpty()
        || !PatternMatch.isFusable(sub.input(0), graph)) {
      return Outcome.NO_MATCH;
    }
    String scores = sub.input(0);
    if (isMaximumOfRows(sub.input(1), scores, graph)) {
      Splice splice = new Splice(node, graph);
      return splice.finish(splice.copy(node, List.of(scores)));
    }
    Splice splice = new Splice(sub, graph);
    return Scores.comeFromProduct(scores, graph)
        ? splice.finish(splice.op("Add", scores, splice.op("Neg", sub.input(1))))
        : Outcome.NO_MATCH;
  }

  private static boolean isMaximumOfRows(String value, String of, GraphEditor graph) {
    Dims all = graph.sizes(of).orElseThrow();
    return PatternMatch.producer(value, "ReduceMax", graph)
            .filter(max -> max.input(0).equals(of))
            .isPresent()
        && graph.sizes(value).orElseThrow().equals(all.then(all.rank() - 1, Size.ONE));
  }
}
