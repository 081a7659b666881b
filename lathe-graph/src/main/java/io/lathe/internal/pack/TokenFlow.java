package io.lathe.internal.pack;

import io.lathe.internal.element.SizedGraph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Follows the tokens of a mask through a graph: which values have a row for each, and which nodes
 * are token-wise, so that a token's row of the result depends on no other token's.
 */
final class TokenFlow {
  private final OpenGraph flow;
  private final String mask;
  private final Map<String, TokenLayout> layouts = new HashMap<>();
  private final Set<String> tokenWise = new HashSet<>();

  /** The values whose layout comes from an attention, and so is no guess. */
  private final Set<String> attended = new HashSet<>();

  TokenFlow(OpenGraph flow, String mask) {
    this.flow = flow;
    this.mask = mask;
    flow.graph().inputs().forEach(this::guess);
    for (Node node : flow.graph().nodes()) {
      boolean attends = OpenGraph.isAttention(node);
      Map<String, TokenLayout> results = new HashMap<>();
      if (flow.hasDims(node) && node.hasInput(0)) {
        for (String output : results(node)) {
          (attends ? ofAttention(node) : ofTokenWise(node, output))
              .ifPresent(layout -> results.put(output, layout));
        }
      }
      if (results.size() < results(node).size()) {
        results(node).forEach(this::guess);
        continue;
      }
      layouts.putAll(results);
      if (!attends) {
        tokenWise.add(node.name());
      }
      if (attends || node.inputs().stream().anyMatch(attended::contains)) {
        attended.addAll(results.keySet());
      }
    }
  }

  static List<String> results(Node node) {
    return node.outputs().stream().filter(output -> !output.isEmpty()).toList();
  }

  Size batch() {
    return flow.dims(mask).getFirst();
  }

  Size length() {
    return flow.dims(mask).getLast();
  }

  Optional<TokenLayout> layout(String value) {
    return Optional.ofNullable(layouts.get(value));
  }

  boolean isTokenWise(Node node) {
    return tokenWise.contains(node.name());
  }

  /** Whether a node is a Gather that looks up a row of a table for each token. */
  boolean isLookup(Node node) {
    return node.is("Gather")
        && flow.axis(node, 0) == 0
        && layout(node.input(0)).isEmpty()
        && flow.dims(node.input(0)).stream().allMatch(Size::isFixed);
  }

  /** Whether a node gives its first operand's elements in their order. */
  boolean isReshape(Node node) {
    return SizedGraph.RESHAPES.contains(SizedGraph.operator(node))
        || (node.is("Slice")
            && flow.starts(node).isPresent()
            && flow.dims(node.input(0)).equals(flow.dims(node.output())));
  }

  private void guess(String value) {
    guessed(value).ifPresent(layout -> layouts.put(value, layout));
  }

  /**
   * Goes by sizes alone. A value that is computed in full can be packed in any layout, so a wrong
   * guess costs no more than the packing. A fixed length may well be the width of a pooled vector.
   */
  private Optional<TokenLayout> guessed(String value) {
    if (!flow.hasDims(value)) {
      return Optional.empty();
    }
    List<Size> dims = flow.dims(value);
    boolean plausible =
        !length().isFixed()
            || value.equals(mask)
            || (dims.size() >= (flow.type(value).isFloat() ? 3 : 2)
                && dims.subList(0, 2).equals(flow.dims(mask)));
    return TokenLayout.guess(dims, batch(), length()).filter(_ -> plausible);
  }

  private Optional<TokenLayout> ofAttention(Node node) {
    return layout(node.input(0))
        .filter(queries -> queries.isLength(2))
        .flatMap(queries -> queries.resized(flow.dims(node.output())));
  }

  private Optional<TokenLayout> ofTokenWise(Node node, String output) {
    List<Size> dims = flow.dims(output);
    Optional<TokenLayout> first = layout(node.input(0));
    String op = SizedGraph.operator(node);
    if (isReshape(node)) {
      return first.flatMap(layout -> layout.reshaped(dims));
    }
    if (SizedGraph.ELEMENTWISE.contains(op)) {
      return ofOperands(node, dims).or(() -> guessed(output));
    }
    if (isLookup(node)) {
      return layout(node.input(1)).flatMap(indices -> withRows(indices, node).resized(dims));
    }
    return switch (op) {
      case "Transpose" -> first.map(layout -> layout.permuted(flow.permutation(node)));
      case "Expand" -> first.flatMap(layout -> layout.resized(dims));
      case "QuantizeLinear", "DequantizeLinear" ->
          first.filter(_ -> Size.product(flow.dims(node.input(1))).is(1));
      case "MatMul", "Gemm" ->
          first.filter(layout -> isLayer(node, layout)).flatMap(layout -> layout.resized(dims));
      case "Concat" ->
          ofOperands(node, dims).filter(layout -> !layout.hasTokens(flow.axis(node, 0)));
      default -> first.flatMap(layout -> alongFeatures(node, layout, dims));
    };
  }

  private Optional<TokenLayout> ofOperands(Node node, List<Size> dims) {
    return node.inputs().stream()
        .sorted(Comparator.comparing(operand -> !attended.contains(operand)))
        .flatMap(operand -> layout(operand).flatMap(own -> own.resized(dims)).stream())
        .findFirst();
  }

  private TokenLayout withRows(TokenLayout indices, Node gather) {
    List<List<TokenLayout.Factor>> axes = new ArrayList<>(indices.axes());
    flow.dims(gather.input(0)).stream()
        .skip(1)
        .forEach(dim -> axes.add(List.of(TokenLayout.Factor.feature(dim))));
    return new TokenLayout(axes);
  }

  /** Whether a product multiplies each token's features by one matrix. */
  private boolean isLayer(Node node, TokenLayout input) {
    return !input.hasTokens(input.rank() - 1)
        && flow.rank(node.input(1)) == 2
        && node.intAttribute("transA", 0) == 0
        && (node.is("MatMul") || !input.hasFeatures(0))
        && (!node.hasInput(2)
            || flow.rank(node.input(2)) < 2
            || flow.dims(node.input(2)).getFirst().is(1));
  }

  private Optional<TokenLayout> alongFeatures(Node node, TokenLayout input, List<Size> dims) {
    List<Integer> axes = flow.axes(node).orElse(null);
    if (axes == null || axes.stream().anyMatch(input::hasTokens)) {
      return Optional.empty();
    }
    TokenLayout result = input;
    int each = node.is("Gather") ? flow.rank(node.input(1)) : dims.size() < input.rank() ? 0 : 1;
    for (int axis : axes.stream().distinct().sorted(Comparator.reverseOrder()).toList()) {
      result = result.replacing(axis, each);
    }
    return result.resized(dims);
  }
}
