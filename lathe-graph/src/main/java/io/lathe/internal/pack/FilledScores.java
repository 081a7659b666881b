package io.lathe.internal.pack;

import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.Names;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.rewrite.OpenModel;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Turns masks that put a number such as −10⁹ in the place of scores into masks that add it, so that
 * the attention is recognized. That is the same only for a query that sees some key, and only if
 * the number hides the others entirely: packing the attention proves both.
 */
final class FilledScores {
  private final OpenGraph flow;

  /** The Softmax that each such Where leads to. */
  private final Map<Node, Node> softmaxes = new HashMap<>();

  private FilledScores(OpenGraph flow) {
    this.flow = flow;
    for (Node node : flow.graph().nodes()) {
      if (fill(node).filter(number -> isProduct(scores(node), number)).isPresent()) {
        softmaxAfter(node).ifPresent(softmax -> softmaxes.put(node, softmax));
      }
    }
  }

  /** Returns the model with such masks added, if it has some and each is now in an Attention. */
  static Optional<OpenModel> asBiases(OpenModel model) {
    FilledScores found = new FilledScores(new OpenGraph(model));
    if (found.softmaxes.isEmpty()) {
      return Optional.empty();
    }
    OpenModel recognized = Transformers.recognize(model.withModel(found.rewritten()));
    long fused = softmaxCount(model) - softmaxCount(recognized);
    return Optional.of(recognized)
        .filter(_ -> fused == Set.copyOf(found.softmaxes.values()).size());
  }

  private static long softmaxCount(OpenModel model) {
    return model.model().graph().nodes().stream().filter(node -> node.is("Softmax")).count();
  }

  private OnnxModel rewritten() {
    NodeWriter writer = new NodeWriter(flow.opset(), new Names(flow.graph()), "as_bias");
    for (Node node : flow.graph().nodes()) {
      if (softmaxes.containsKey(node)) {
        List<String> choice = new ArrayList<>(node.inputs());
        choice.set(choice.lastIndexOf(scores(node)), writer.number(flow.type(node.output()), 0));
        String bias = writer.op("", "Where", Map.of(), choice);
        writer.define(node.output(), "Add", List.of(scores(node), bias));
      } else {
        writer.add(node);
      }
    }
    return flow.model().model().withGraph(writer.writtenInto(flow.graph()));
  }

  /** Returns the negative number that a Where chooses in the place of a computed value. */
  private Optional<Double> fill(Node node) {
    return node.inputs().stream()
        .skip(1)
        .filter(_ -> node.is("Where") && flow.type(node.output()).isFloat())
        .flatMap(operand -> flow.constant(operand).stream())
        .filter(constant -> constant.shape().size() == 1)
        .map(constant -> constant.getDouble(0))
        .filter(number -> number < -MaskedRanges.UNDERFLOW)
        .findFirst();
  }

  private String scores(Node where) {
    return where.input(flow.constant(where.input(1)).isPresent() ? 2 : 1);
  }

  /** A mask that comes earlier must have the same number, as this one would take its place. */
  private boolean isProduct(String scores, double number) {
    Node node = flow.producer(scores).orElse(null);
    if (node == null || node.is("MatMul")) {
      return node != null;
    }
    if (fill(node).equals(Optional.of(number))) {
      return isProduct(scores(node), number);
    }
    return (node.is("Mul") || node.is("Div")) && isProduct(node.input(0), number);
  }

  private Optional<Node> softmaxAfter(Node node) {
    List<Node> readers = flow.readers(node.output());
    if (readers.size() != 1 || flow.graph().outputs().contains(node.output())) {
      return Optional.empty();
    }
    Node next = readers.getFirst();
    if (next.is("Softmax")) {
      return Optional.of(next);
    }
    return fill(next).equals(fill(node)) ? softmaxAfter(next) : Optional.empty();
  }
}
