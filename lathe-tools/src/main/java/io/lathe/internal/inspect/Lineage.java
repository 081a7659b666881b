package io.lathe.internal.inspect;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphIndex;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.tensor.Shape;
import io.lathe.tensor.TensorType;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * What became of each node of a graph in a rewritten one. It follows from the two graphs alone, so
 * that it can be told of any bundle: a rewrite keeps the names of the values that it keeps, and a
 * node then stands for all that lay between its results and the kept values before them.
 *
 * @param heirs by name, the node that does a node's work
 * @param fates why a node has no heir
 */
record Lineage(Map<String, String> heirs, Map<String, String> fates) {
  static final String FOLDED = "computed ahead, from constants and shapes";
  static final String REPEATED = "repeats another node";
  static final String NO_EFFECT = "has no effect";
  static final String UNUSED = "its result is not needed";

  private static final Set<String> IDLE = Set.of("Identity", "Dropout");
  private static final Set<String> SHAPE_READERS = Set.of("Shape", "Size");

  static Lineage between(Graph before, Graph after) {
    GraphIndex original = new GraphIndex(before.nodes());
    GraphIndex rewritten = new GraphIndex(after.nodes());
    Map<String, String> fates = removed(before, rewritten);
    Map<String, String> heirs = new HashMap<>();
    before.nodes().stream()
        .map(Node::name)
        .filter(name -> rewritten.node(name).isPresent())
        .forEach(name -> heirs.put(name, name));
    Set<String> visited = new HashSet<>();
    for (Node anchor : after.nodes()) {
      List<Node> old =
          anchor.outputs().stream().map(original::producer).flatMap(Optional::stream).toList();
      if (old.isEmpty()) {
        continue;
      }
      List<Node> region = upstream(List.of(anchor), rewritten, original, new HashSet<>());
      if (region.size() > 1
          && old.getFirst().name().equals(anchor.name())
          && old.getFirst().op().equals(anchor.op())) {
        // It only reads what has replaced the nodes before it.
        region.removeFirst();
      }
      for (Node node : upstream(old, original, rewritten, visited)) {
        if (!fates.containsKey(node.name())) {
          heirs.putIfAbsent(node.name(), heir(node, before, region, after).name());
        }
      }
    }
    for (Node node : before.nodes()) {
      if (!heirs.containsKey(node.name())) {
        fates.putIfAbsent(node.name(), UNUSED);
      }
    }
    return new Lineage(heirs, fates);
  }

  /**
   * Where several new nodes replace several old ones, each goes to one of its own operator that is
   * no smaller, as a merged product is, or else to the heaviest.
   */
  private static Node heir(Node old, Graph before, List<Node> region, Graph after) {
    return Collections.max(
        region,
        Comparator.<Node, Boolean>comparing(
                node -> node.op().equals(old.op()) && size(node, after) >= size(old, before))
            .thenComparing(OperatorFamily::of));
  }

  private static long size(Node node, Graph graph) {
    return graph.type(node.output()).flatMap(TensorType::shape).map(Shape::size).orElse(0L);
  }

  /** Returns some nodes and all that they depend on, short of the other graph's values. */
  private static List<Node> upstream(
      List<Node> start, GraphIndex graph, GraphIndex other, Set<String> visited) {
    List<Node> found = new ArrayList<>();
    Deque<Node> pending = new ArrayDeque<>(start);
    while (!pending.isEmpty()) {
      Node node = pending.removeFirst();
      if (visited.add(node.name())) {
        found.add(node);
        Subgraphs.reads(node).stream()
            .filter(value -> other.producer(value).isEmpty())
            .map(graph::producer)
            .flatMap(Optional::stream)
            .forEach(pending::add);
      }
    }
    return found;
  }

  /** Finds the nodes that went without their work going anywhere. */
  private static Map<String, String> removed(Graph before, GraphIndex after) {
    Map<String, String> fates = new HashMap<>();
    Set<String> known = new HashSet<>(before.initializers().keySet());
    Map<String, String> firstEqual = new HashMap<>();
    Map<List<Object>, Node> computed = new HashMap<>();
    for (Node node : before.nodes()) {
      List<String> reads = Subgraphs.reads(node);
      boolean ahead = SHAPE_READERS.contains(node.op()) || known.containsAll(reads);
      if (ahead) {
        known.addAll(node.outputs());
      }
      List<String> operands = reads.stream().map(v -> firstEqual.getOrDefault(v, v)).toList();
      Node twin = computed.putIfAbsent(List.of(node.op(), node.attributes(), operands), node);
      if (twin != null) {
        firstEqual.put(node.output(), twin.output());
      }
      if (after.node(node.name()).isEmpty()
          && node.outputs().stream().map(after::producer).allMatch(Optional::isEmpty)) {
        if (IDLE.contains(node.op())) {
          fates.put(node.name(), NO_EFFECT);
        } else if (twin != null) {
          fates.put(node.name(), REPEATED);
        } else if (ahead) {
          fates.put(node.name(), FOLDED);
        }
      }
    }
    return fates;
  }
}
