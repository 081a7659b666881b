package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The way from a product of queries and keys to the weights of the values.
 *
 * @param steps what is done to the scores before the softmax, first to last
 * @param shared whether something else reads one of the values on the way
 */
record Scores(Node product, List<Step> steps, boolean zeroMaskedRows, boolean shared) {
  private static final int MAX_STEPS = 10;

  /** One node between the product and the softmax, and the operand that holds the scores. */
  record Step(Node node, int operand) {
    String scores() {
      return node.input(operand);
    }
  }

  static Optional<Scores> match(String weights, GraphEditor graph) {
    boolean guarded = false;
    boolean shared = graph.isShared(weights);
    Node node = graph.producer(weights).orElse(null);
    for (int i = 0; i < MAX_STEPS && node != null && !node.is("Softmax"); i++) {
      boolean guard = isNanGuard(node, graph);
      if (!guard && !keepsMatrices(node, graph)) {
        return Optional.empty();
      }
      String before = node.input(guard ? 2 : 0);
      guarded |= guard;
      shared |=
          guard
              ? graph.useCount(before) > 2 || graph.isShared(node.input(0))
              : graph.isShared(before);
      node = graph.producer(before).orElse(null);
    }
    if (node == null || !isSoftmaxOfRows(node, graph)) {
      return Optional.empty();
    }
    List<Step> steps = steps(node.input(0), graph, MAX_STEPS).orElse(null);
    if (steps == null) {
      return Optional.empty();
    }
    String first = steps.isEmpty() ? node.input(0) : steps.getFirst().scores();
    shared |=
        graph.isShared(first) || steps.stream().anyMatch(s -> graph.isShared(s.node.output()));
    Scores scores = new Scores(graph.producer(first).orElseThrow(), steps, guarded, shared);
    return scores.keepsPrecision(weights, node, graph) ? Optional.of(scores) : Optional.empty();
  }

  /** Whether a value is a product, but for steps that attention can take over. */
  static boolean comeFromProduct(String value, GraphEditor graph) {
    return steps(value, graph, MAX_STEPS).isPresent();
  }

  /** A float32 model that rounds to float16 on the way means something else. */
  private boolean keepsPrecision(String weights, Node softmax, GraphEditor graph) {
    if (PatternMatch.hasType(product.output(), DataType.FLOAT16, graph)) {
      return PatternMatch.hasType(weights, DataType.FLOAT16, graph);
    }
    for (String value = weights; !value.equals(softmax.output()); ) {
      Node node = graph.producer(value).orElseThrow();
      if (node.is("Cast")) {
        return false;
      }
      value = node.input(node.is("Where") ? 2 : 0);
    }
    return steps.stream().noneMatch(step -> step.node.is("Cast"));
  }

  private static boolean isNanGuard(Node node, GraphEditor graph) {
    return node.is("Where")
        && PatternMatch.isNumber(node.input(1), 0, graph)
        && PatternMatch.keepsShape(node, node.input(2), graph)
        && PatternMatch.producer(node.input(0), "IsNaN", graph)
            .filter(test -> test.input(0).equals(node.input(2)))
            .isPresent();
  }

  /** Before opset 13, Softmax works on all axes from the given one, by default the second. */
  static boolean isSoftmaxOfRows(Node node, GraphEditor graph) {
    if (!node.is("Softmax") || !PatternMatch.isFusable(node.input(0), graph)) {
      return false;
    }
    long axis = node.intAttribute("axis", graph.opset() < 13 ? 1 : -1);
    return axis == -1 || axis == graph.sizes(node.input(0)).orElseThrow().rank() - 1;
  }

  private static boolean keepsMatrices(Node node, GraphEditor graph) {
    return (node.is("Cast") || PatternMatch.isReshape(node))
        && PatternMatch.isFusable(node.input(0), graph)
        && PatternMatch.isFusable(node.output(), graph)
        && Shapes.sameMatrices(
            graph.sizes(node.input(0)).orElseThrow(), graph.sizes(node.output()).orElseThrow());
  }

  private static Optional<List<Step>> steps(String value, GraphEditor graph, int depth) {
    Node node = graph.producer(value).orElse(null);
    if (node == null || depth == 0 || !PatternMatch.isFusable(value, graph)) {
      return Optional.empty();
    }
    if (node.is("MatMul")) {
      return Optional.of(new ArrayList<>());
    }
    for (int operand = 0; operand < node.inputs().size(); operand++) {
      if (carriesScores(node, operand, graph)) {
        Optional<List<Step>> steps = steps(node.input(operand), graph, depth - 1);
        if (steps.isPresent()) {
          steps.get().add(new Step(node, operand));
          return steps;
        }
      }
    }
    return Optional.empty();
  }

  private static boolean carriesScores(Node node, int operand, GraphEditor graph) {
    if (keepsMatrices(node, graph)) {
      return operand == 0;
    }
    if (!node.domain().isEmpty()
        || !node.hasInput(operand)
        || !PatternMatch.keepsShape(node, node.input(operand), graph)
        || !node.inputs().stream().allMatch(value -> graph.sizes(value).isPresent())) {
      return false;
    }
    return switch (node.op()) {
      case "Add" -> true;
      case "Mul", "Div" ->
          PatternMatch.scaled(node, graph)
              .filter(m -> m.value().equals(node.input(operand)))
              .isPresent();
      case "Where" -> operand > 0 && swamps(node.input(3 - operand), graph);
      case "Max" -> node.inputs().size() == 2 && swamps(node.input(1 - operand), graph);
      default -> false;
    };
  }

  /** Whether adding this to a score is the same as putting it in the score's place. */
  private static boolean swamps(String fill, GraphEditor graph) {
    return PatternMatch.number(fill, graph)
        .filter(number -> number <= AttentionPattern.SWAMPING)
        .isPresent();
  }
}
