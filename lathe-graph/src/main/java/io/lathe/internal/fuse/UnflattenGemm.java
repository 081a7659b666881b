package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import io.lathe.tensor.Shape;
import java.util.List;
import java.util.Map;

/**
 * Takes away the reshape that GPT-2 puts after each of its products, and that keeps an activation
 * or a residual from being fused to the product.
 *
 * <pre>
 * Reshape(Gemm(x, w, b), [B,S,N])   →   MatMul(Reshape(x, [B,S,K]), w) + b
 * </pre>
 */
final class UnflattenGemm implements Rule {
  @Override
  public String name() {
    return "unflatten-gemm";
  }

  @Override
  public Outcome apply(Node reshape, GraphEditor graph) {
    Node gemm =
        PatternMatch.isReshape(reshape)
            ? PatternMatch.producer(reshape.input(0), "Gemm", graph).orElse(null)
            : null;
    if (gemm == null || !isPlain(gemm, graph) || graph.isShared(gemm.output())) {
      return Outcome.NO_MATCH;
    }
    Shape in = graph.shape(gemm.input(0)).orElse(null);
    Shape flat = graph.shape(gemm.output()).orElse(null);
    Shape out = graph.shape(reshape.output()).orElse(null);
    if (in == null
        || flat == null
        || out == null
        || out.rank() < 3
        || out.dim(-1) != flat.dim(1)
        || in.size() == 0
        || out.size() == 0) {
      return Outcome.NO_MATCH;
    }
    long[] rows = out.toArray();
    rows[rows.length - 1] = in.dim(1);
    Splice product = new Splice(gemm, graph);
    String result =
        product.main(
            "",
            "MatMul",
            Map.of(),
            List.of(product.reshape(gemm.input(0), Shape.of(rows)), gemm.input(1)));
    if (gemm.hasInput(2)) {
      result = product.op("Add", result, gemm.input(2));
    }
    product.finish(product.reshape(result, flat));
    // The new reshape and the old one undo each other.
    return new Splice(reshape, graph).finish(graph.producer(gemm.output()).orElseThrow().input(0));
  }

  /** Whether the node is a product with a bias that does not depend on the row. */
  private static boolean isPlain(Node node, GraphEditor graph) {
    return node.intAttribute("transA", 0) == 0
        && node.intAttribute("transB", 0) == 0
        && node.floatAttribute("alpha", 1) == 1
        && node.floatAttribute("beta", 1) == 1
        && (!node.hasInput(2)
            || graph.shape(node.input(2)).filter(bias -> bias.rank() < 2).isPresent());
  }
}
