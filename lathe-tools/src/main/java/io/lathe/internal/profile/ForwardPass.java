package io.lathe.internal.profile;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphIndex;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.tensor.TensorType;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The division of a graph that holds its backward pass. ONNX has no mark for that, so the forward
 * pass is all that the forward results depend on, and the rest is the backward pass.
 *
 * @param forward the names of the forward pass's nodes
 * @param basis how the results were chosen, in a sentence
 */
record ForwardPass(Set<String> forward, String basis) {
  static final String FORWARD = "forward";
  static final String BACKWARD = "backward";

  private static final Pattern GRADIENT = Pattern.compile("(?i)(?<![a-z])grad(ient)?s?(?![a-z])");

  /** Divides a graph at the values that the user named, or else at those that look right. */
  static Optional<ForwardPass> of(Graph graph, List<String> named) {
    if (!named.isEmpty()) {
      Set<String> values = Subgraphs.definitions(graph);
      for (String value : named) {
        if (!values.contains(value)) {
          throw new BadInputException(
              "the model has no value '%s' to end its forward pass; its outputs are %s"
                  .formatted(value, graph.outputs()));
        }
      }
      return Optional.of(endingAt(graph, named, "as you said"));
    }
    List<String> plain =
        graph.outputs().stream().filter(name -> !GRADIENT.matcher(name).find()).toList();
    Optional<ForwardPass> guess = Optional.empty();
    if (!plain.isEmpty() && plain.size() < graph.outputs().size()) {
      guess = Optional.of(endingAt(graph, plain, "since the other outputs are named as gradients"));
    } else if (isLossAndGradients(graph)) {
      guess =
          Optional.of(
              endingAt(
                  graph,
                  graph.outputs().subList(0, 1),
                  "since it is a scalar, and each other output has the shape of a weight or an input"));
    }
    return guess.filter(passes -> passes.forward.size() < graph.nodes().size());
  }

  private static boolean isLossAndGradients(Graph graph) {
    List<String> outputs = graph.outputs();
    Set<TensorType> sources =
        Stream.concat(graph.inputs().stream(), graph.initializers().keySet().stream())
            .flatMap(value -> graph.type(value).stream())
            .collect(Collectors.toSet());
    return outputs.size() > 2
        && graph
            .type(outputs.getFirst())
            .filter(type -> type.dataType().isFloat())
            .flatMap(TensorType::shape)
            .filter(shape -> shape.rank() == 0)
            .isPresent()
        && outputs.stream()
            .skip(1)
            .allMatch(value -> graph.type(value).filter(sources::contains).isPresent())
        && outputs.stream()
            .anyMatch(
                value ->
                    graph
                        .type(value)
                        .flatMap(TensorType::dims)
                        .filter(dims -> dims.size() > 1)
                        .isPresent());
  }

  private static ForwardPass endingAt(Graph graph, List<String> results, String why) {
    Set<String> forward =
        new GraphIndex(graph.nodes())
            .upstream(results, Set.of()).stream().map(Node::name).collect(Collectors.toSet());
    return new ForwardPass(
        forward, "The forward pass ends at '%s', %s.".formatted(String.join("', '", results), why));
  }

  String of(Node node) {
    return forward.contains(node.name()) ? FORWARD : BACKWARD;
  }
}
