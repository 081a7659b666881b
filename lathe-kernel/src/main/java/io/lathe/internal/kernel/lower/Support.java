package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.CustomOperator;
import io.lathe.internal.rewrite.OpenModel;
import io.lathe.internal.size.Size;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Says from the graph alone what cannot be lowered. Whatever it passes, lowering takes. */
public final class Support {
  /** An operator's own limits. It is asked only once the shapes of the node's values are known. */
  interface Limits {
    Limits NONE = (_, _) -> Optional.empty();

    Optional<String> refusal(SizedGraph graph, Node node);
  }

  /** What cannot be done, such as "run" and a node, and why. */
  public record Refusal(String action, String reason) {
    public String message() {
      return "the CUDA back end cannot " + action + ": " + reason;
    }
  }

  private final SizedGraph graph;

  public Support(OnnxModel model) {
    this(new SizedGraph(model));
  }

  public Support(OpenModel model) {
    this(new SizedGraph(model, Fp8Scope.LARGE));
  }

  Support(SizedGraph graph) {
    this.graph = graph;
  }

  /** Returns the first thing that keeps the whole model from being lowered. */
  public Optional<Refusal> refusal() {
    List<Node> nodes = graph.nodes();
    return first(nodes.stream().map(Support::unknown))
        .or(() -> unheld(graph.graph().inputs().stream(), ""))
        .or(() -> first(nodes.stream().map(this::refusal)))
        .or(() -> unheld(graph.graph().outputs().stream(), ""));
  }

  /** Returns the message for each node that cannot be lowered, by its name. */
  public Map<String, String> refusals() {
    Map<String, String> refusals = new LinkedHashMap<>();
    for (Node node : graph.nodes()) {
      refusal(node).ifPresent(refusal -> refusals.put(node.name(), refusal.message()));
    }
    return refusals;
  }

  private Optional<Refusal> refusal(Node node) {
    String origin = " from " + node;
    return unknown(node)
        .or(() -> unheld(named(node.inputs()).filter(value -> !isConstant(value)), ""))
        .or(
            () ->
                unheld(
                    named(node.outputs())
                        .limit(
                            Decompositions.names().contains(node.op()) ? node.outputs().size() : 1),
                    origin))
        .or(() -> unheld(operands(node).filter(this::isConstant), ""))
        .or(() -> limits(node).refusal(graph, node).map(why -> new Refusal("run " + node, why)))
        .or(() -> node.is("Split") ? unheld(named(node.outputs()), origin) : Optional.empty());
  }

  private static Optional<Refusal> unknown(Node node) {
    return Lowering.OPERATORS.contains(SizedGraph.operator(node)) || CustomOperator.isDeclared(node)
        ? Optional.empty()
        : Optional.of(new Refusal("run " + node, "it has no kernel for this operator"));
  }

  private Limits limits(Node node) {
    if (ElementwiseOps.covers(node)) {
      return ElementwiseOps::refusal;
    }
    if (Decompositions.covers(graph, node)) {
      return Decompositions::refusal;
    }
    return Movements.covers(graph, node) ? Movements::refusal : Operations::refusal;
  }

  /** Leaves out the parameters that lowering reads itself, and so takes in any type. */
  private Stream<String> operands(Node node) {
    boolean parameters =
        node.is("Resize")
            || (node.is("BatchNormalization") && graph.unlessConstant(node, 1, 2, 3, 4).isEmpty());
    return named(node.inputs()).limit(parameters ? 1 : node.inputs().size());
  }

  private boolean isConstant(String value) {
    return graph.graph().constant(value).isPresent();
  }

  private Optional<Refusal> unheld(Stream<String> values, String origin) {
    return first(
        values.map(
            value ->
                graph
                    .whyNotHeld(value)
                    .map(why -> new Refusal("hold '" + value + "'" + origin, why))));
  }

  private static Stream<String> named(List<String> values) {
    return values.stream().filter(value -> !value.isEmpty());
  }

  private static Optional<Refusal> first(Stream<Optional<Refusal>> answers) {
    return answers.flatMap(Optional::stream).findFirst();
  }

  static boolean mayExceed(Size size, long limit) {
    return !Size.of(limit).isAtLeast(size);
  }

  /** Returns the reason if its condition holds. */
  static Optional<String> when(boolean refused, String reason) {
    return refused ? Optional.of(reason) : Optional.empty();
  }
}
