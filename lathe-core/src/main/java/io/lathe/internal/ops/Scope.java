package io.lathe.internal.ops;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** The facts about one graph's values, gathered in a single pass over its nodes. */
final class Scope {
  /** Before this version, operators broadcast and reshape by attributes that no rule reads. */
  private static final int OLDEST_OPSET = 7;

  private final int opset;
  private final Assumptions assumptions;
  private final Declarations declarations;
  private final Function<String, Optional<Fact>> outer;

  /** A value of which nothing is known is listed too, as it hides an outer one of its name. */
  private final Map<String, Optional<Fact>> facts = new HashMap<>();

  Scope(
      int opset,
      Assumptions assumptions,
      Declarations declarations,
      Function<String, Optional<Fact>> outer) {
    this.opset = opset;
    this.assumptions = assumptions;
    this.declarations = declarations;
    this.outer = outer;
  }

  Optional<Fact> fact(String value) {
    Optional<Fact> own = facts.get(value);
    return own != null ? own : outer.apply(value);
  }

  /** Returns the graph with fresh types, given what to assume of an input from its declaration. */
  Graph infer(Graph graph, Function<TensorType, Fact> assumption) {
    Map<String, TensorType> types = new LinkedHashMap<>();
    graph.initializers().forEach((name, value) -> facts.put(name, Optional.of(Fact.of(value))));
    for (String input : graph.inputs()) {
      facts.put(input, graph.type(input).map(assumption));
    }
    List<Node> nodes = new ArrayList<>();
    for (Node node : graph.nodes()) {
      nodes.add(infer(node, graph.types()));
      for (String output : node.outputs()) {
        fact(output).ifPresent(fact -> types.put(output, fact.toType(assumptions)));
      }
    }
    for (String output : graph.outputs()) {
      Optional<TensorType> declared = graph.type(output);
      fact(output)
          .map(fact -> fact.toType(assumptions))
          .map(type -> Declarations.withDeclaredNames(type, declared.orElse(type)))
          .ifPresent(type -> types.put(output, type));
    }
    for (String input : graph.inputs()) {
      graph.type(input).ifPresent(type -> types.put(input, type));
    }
    return graph.withNodes(nodes).withTypes(types);
  }

  /** Records the facts about a node's outputs, and returns it with its subgraphs typed. */
  Node infer(Node node, Map<String, TensorType> declaredTypes) {
    Node typed = node;
    Map<String, List<Optional<Fact>>> subgraphs = new HashMap<>();
    for (Map.Entry<String, Attribute> attribute : node.attributes().entrySet()) {
      if (attribute.getValue() instanceof Attribute.Subgraph(Graph body)) {
        // No guard comes from a subgraph, which a call may never enter.
        Scope inner = new Scope(opset, AnyCall.INSTANCE, declarations, this::fact);
        // What a loop carries may change its shape in each iteration, whatever is declared.
        Graph inferred = inner.infer(body, type -> Fact.of(type.dataType(), Optional.empty()));
        typed = typed.withAttribute(attribute.getKey(), new Attribute.Subgraph(inferred));
        subgraphs.put(attribute.getKey(), body.outputs().stream().map(inner::fact).toList());
      }
    }
    for (int output = 0; output < node.outputs().size(); output++) {
      String name = node.outputs().get(output);
      if (!name.isEmpty()) {
        Optional<Fact> inferred =
            byRule(new Call(node, opset, assumptions, this::fact, subgraphs, output));
        facts.put(name, reconcile(node, inferred, Optional.ofNullable(declaredTypes.get(name))));
      }
    }
    return typed;
  }

  private static Optional<Fact> byRule(Call call) {
    if (call.opset() < OLDEST_OPSET) {
      return Optional.empty();
    }
    return call.node().is("Constant")
        ? ConstantNodes.value(call.node()).map(Fact::of)
        : Operators.of(call.node()).flatMap(operator -> operator.infer(call));
  }

  private Optional<Fact> reconcile(
      Node node, Optional<Fact> inferred, Optional<TensorType> declared) {
    if (inferred.isEmpty()) {
      return declared.map(type -> declarations.believe(type, hasFixedOperands(node)));
    }
    declared.ifPresent(
        type -> declarations.compare(type, inferred.orElseThrow().toType(assumptions)));
    return inferred;
  }

  private boolean hasFixedOperands(Node node) {
    return node.attributes().values().stream().noneMatch(Attribute.Subgraph.class::isInstance)
        && node.inputs().stream()
            .allMatch(name -> name.isEmpty() || fact(name).filter(Fact::hasFixedShape).isPresent());
  }
}
