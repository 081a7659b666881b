package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import io.lathe.internal.size.Dims;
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
    Dims in = graph.sizes(gemm.input(0)).orElse(null);
    Dims flat = graph.sizes(gemm.output()).orElse(null);
    Dims out = graph.sizes(reshape.output()).orElse(null);
    if (in == null
        || flat == null
        || out == null
        || out.rank() < 3
        || !out.dim(-1).equals(flat.dim(1))
        || in.isEmpty()
        || out.isEmpty()) {
      return Outcome.NO_MATCH;
    }
    Dims rows = out.then(out.rank() - 1, in.dim(1));
    Splice product = new Splice(gemm, graph);
    String result =
        product.main(
            "", "MatMul", Map.of(), List.of(product.reshape(gemm.input(0), rows), gemm.input(1)));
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
            || graph.sizes(node.input(2)).filter(bias -> bias.rank() < 2).isPresent());
  }
}
