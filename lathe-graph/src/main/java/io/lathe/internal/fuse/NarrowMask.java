package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import io.lathe.internal.size.Dims;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Computes a bias without the broadcasts that attention makes by itself, so that a padding mask has
 * one row for each sequence and not one for each query.
 *
 * <pre>
 * Attention(q, k, v, where(Expand(keep), 0, −∞))   →   Attention(q, k, v, where(keep, 0, −∞))
 * Attention(q, k, v, zeros)   →   Attention(q, k, v)
 * </pre>
 */
final class NarrowMask implements Rule {
  private static final int MAX_DEPTH = 12;

  private static final Set<String> ELEMENTWISE =
      Set.of("Add", "And", "Cast", "Div", "Equal", "Max", "Mul", "Not", "Or", "Sub", "Where");

  @Override
  public String name() {
    return "narrow-mask";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    AttentionPattern attention = AttentionPattern.of(node).orElse(null);
    String bias = attention == null ? null : attention.bias();
    if (attention == null || bias == null) {
      return Outcome.NO_MATCH;
    }
    Splice splice = new Splice(node, graph);
    if (PatternMatch.isNumber(bias, 0, graph)) {
      return splice.finish(attention.withMasks(null, attention.causal()).emit(splice));
    }
    String narrowed = new Walk(splice, graph, new HashMap<>()).narrow(bias, MAX_DEPTH);
    return isSmaller(splice.sizes(narrowed), splice.sizes(bias))
        ? splice.finish(attention.withMasks(narrowed, attention.causal()).emit(splice))
        : Outcome.NO_MATCH;
  }

  /** Compares a value with one that it broadcasts to. */
  private static boolean isSmaller(Dims narrowed, Dims whole) {
    return !whole.isEmpty() && !Shapes.sameCount(narrowed, whole);
  }

  private record Walk(Splice splice, GraphEditor graph, Map<String, String> done) {
    /** Returns a value that broadcasts to the given one. */
    String narrow(String value, int depth) {
      String narrowed = done.get(value);
      if (narrowed == null) {
        narrowed = depth == 0 ? value : rebuild(value, depth - 1);
        done.put(value, narrowed);
      }
      return narrowed;
    }

    private String rebuild(String value, int depth) {
      Tensor all = graph.constant(value).filter(PatternMatch::isUniform).orElse(null);
      if (all != null && all.shape().size() > 1) {
        MemorySegment first = all.data().asSlice(0, all.dataType().byteSize(1));
        return splice.constant(Tensor.wrap(all.dataType(), Shape.of(), first).copy());
      }
      Node node = graph.producer(value).filter(n -> n.domain().isEmpty()).orElse(null);
      if (node == null
          || !(node.is("Expand") || ELEMENTWISE.contains(node.op()))
          || !node.inputs().stream().allMatch(v -> graph.sizes(v).isPresent())) {
        return value;
      }
      if (node.is("Expand")) {
        return narrow(node.input(0), depth);
      }
      for (int side = 0; side < 2 && node.is("And"); side++) {
        if (PatternMatch.isNumber(node.input(side), 1, graph)) {
          return narrow(node.input(1 - side), depth);
        }
      }
      List<String> operands = node.inputs().stream().map(v -> narrow(v, depth)).toList();
      return operands.equals(node.inputs()) ? value : splice.copy(node, operands);
    }
  }
}
