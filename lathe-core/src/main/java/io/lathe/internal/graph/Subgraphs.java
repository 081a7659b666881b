package io.lathe.internal.graph;

import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** The bodies of If, Loop and Scan, which read values of the graph around them by name. */
public final class Subgraphs {
  private Subgraphs() {}

  public static List<Graph> of(Node node) {
    List<Graph> bodies = new ArrayList<>();
    for (Attribute attribute : node.attributes().values()) {
      if (attribute instanceof Attribute.Subgraph(Graph body)) {
        bodies.add(body);
      }
    }
    return bodies;
  }

  /** Returns the outer values that a node's bodies read, at any depth. */
  public static Set<String> captures(Node node) {
    Set<String> captures = new LinkedHashSet<>();
    for (Graph body : of(node)) {
      Set<String> read = new LinkedHashSet<>(body.outputs());
      for (Node inner : body.nodes()) {
        read.addAll(inner.inputs());
        read.addAll(captures(inner));
      }
      read.remove("");
      definitions(body).forEach(read::remove);
      captures.addAll(read);
    }
    return captures;
  }

  /** Returns a node's operands, with any repeats, and then what its bodies capture. */
  public static List<String> reads(Node node) {
    return Stream.concat(node.inputs().stream(), captures(node).stream())
        .filter(value -> !value.isEmpty())
        .toList();
  }

  /** Returns the values that a graph itself defines. */
  public static Set<String> definitions(Graph graph) {
    Set<String> names = new LinkedHashSet<>(graph.inputs());
    names.addAll(graph.initializers().keySet());
    graph.nodes().forEach(node -> names.addAll(node.outputs()));
    names.remove("");
    return names;
  }

  /** Returns the values that a node's bodies define, at any depth. */
  public static Set<String> locals(Node node) {
    Set<String> names = new HashSet<>();
    for (Graph body : of(node)) {
      names.addAll(definitions(body));
      body.nodes().forEach(inner -> names.addAll(locals(inner)));
    }
    return names;
  }

  /** Renames outer values where a node's bodies read them. No body may define a new name. */
  public static Node renameCaptures(Node node, Map<String, String> renames) {
    return map(node, body -> rename(body, renames));
  }

  /** Returns a node with each of its bodies changed. */
  public static Node map(Node node, UnaryOperator<Graph> change) {
    Node result = node;
    for (Map.Entry<String, Attribute> entry : node.attributes().entrySet()) {
      if (entry.getValue() instanceof Attribute.Subgraph(Graph body)) {
        result = result.withAttribute(entry.getKey(), new Attribute.Subgraph(change.apply(body)));
      }
    }
    return result;
  }

  /** Returns a body that also knows the types and the constants of the graph around it. */
  public static Graph within(Graph outer, Graph body) {
    Map<String, TensorType> types = new HashMap<>(outer.types());
    types.putAll(body.types());
    Map<String, Tensor> constants = new HashMap<>(outer.initializers());
    outer.inputs().forEach(constants::remove);
    constants.putAll(body.initializers());
    return body.withInputs(body.inputs(), constants).withTypes(types);
  }

  /** Returns a graph with only the nodes, inputs and initializers that its outputs need. */
  public static Graph pruned(Graph graph) {
    Set<String> needed = new HashSet<>(graph.outputs());
    List<Node> kept = new ArrayList<>();
    for (Node node : graph.nodes().reversed()) {
      if (node.outputs().stream().anyMatch(needed::contains)) {
        kept.add(node);
        needed.addAll(reads(node));
      }
    }
    Map<String, Tensor> initializers = new LinkedHashMap<>(graph.initializers());
    initializers.keySet().retainAll(needed);
    return graph
        .withNodes(kept.reversed())
        .withInputs(graph.inputs().stream().filter(needed::contains).toList(), initializers);
  }

  /** Whether a graph has such a node, at any depth. */
  public static boolean anyNode(Graph graph, Predicate<Node> test) {
    return graph.nodes().stream()
        .anyMatch(node -> test.test(node) || of(node).stream().anyMatch(g -> anyNode(g, test)));
  }

  private static Graph rename(Graph body, Map<String, String> renames) {
    Map<String, String> visible = new HashMap<>(renames);
    definitions(body).forEach(visible::remove);
    UnaryOperator<String> rename = value -> visible.getOrDefault(value, value);
    Map<String, TensorType> types = new LinkedHashMap<>();
    body.types().forEach((value, type) -> types.put(rename.apply(value), type));
    return new Graph(
        body.name(),
        body.inputs(),
        body.outputs().stream().map(rename).toList(),
        body.nodes().stream()
            .map(node -> node.withInputs(node.inputs().stream().map(rename).toList()))
            .map(node -> renameCaptures(node, visible))
            .toList(),
        body.initializers(),
        types,
        body.otherTypes());
  }
}
