package io.lathe.internal.graph;

import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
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
    Node result = node;
    for (Map.Entry<String, Attribute> entry : node.attributes().entrySet()) {
      if (entry.getValue() instanceof Attribute.Subgraph(Graph body)) {
        result =
            result.withAttribute(entry.getKey(), new Attribute.Subgraph(rename(body, renames)));
      }
    }
    return result;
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
