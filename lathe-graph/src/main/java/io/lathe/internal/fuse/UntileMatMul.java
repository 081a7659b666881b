package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Lets a product broadcast the matrices that a model repeats for each sequence, as attention over
 * relative positions does with its table for each head. The other operand then gets its axes of
 * batch and heads back, which often saves a copy of it too.
 *
 * <pre>
 * MatMul(q: [B·H,S,D], Tile(p: [H,D,N], [B,1,1]))   →   Reshape(MatMul(q: [B,H,S,D], p))
 * </pre>
 */
final class UntileMatMul implements Rule {
  @Override
  public String name() {
    return "untile-matmul";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    if (!node.is("MatMul")) {
      return Outcome.NO_MATCH;
    }
    Optional<Node> swap =
        PatternMatch.producer(node.input(1), "Transpose", graph)
            .filter(
                each ->
                    Arrays.equals(each.intsAttribute("perm").orElse(null), new long[] {0, 2, 1}));
    Node tile =
        PatternMatch.producer(swap.map(each -> each.input(0)).orElse(node.input(1)), "Tile", graph)
            .orElse(null);
    if (tile == null
        || !Stream.of(node.input(0), tile.input(0), tile.output(), node.output())
            .allMatch(
                value ->
                    graph.sizes(value).filter(s -> s.rank() == 3 && !s.isEmpty()).isPresent())) {
      return Outcome.NO_MATCH;
    }
    Splice splice = new Splice(node, graph);
    Dims left = splice.sizes(node.input(0));
    Dims table = splice.sizes(tile.input(0));
    Dims tiled = splice.sizes(tile.output());
    Size batch = tiled.dim(0).exactQuotient(table.dim(0)).orElse(null);
    if (batch == null || !Shapes.sameMatrices(table, tiled) || !left.dim(0).equals(tiled.dim(0))) {
      return Outcome.NO_MATCH;
    }
    String heads =
        splice.reshape(node.input(0), Dims.of(batch, table.dim(0), left.dim(1), left.dim(2)));
    String right = swap.isPresent() ? splice.transposeMatrices(tile.input(0)) : tile.input(0);
    String product = splice.main("", "MatMul", Map.of(), List.of(heads, right));
    return splice.finish(splice.reshape(product, graph.sizes(node.output()).orElseThrow()));
  }
}
