package io.lathe.internal.kernel.partition;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphIndex;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.ort.Fallback;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Which nodes must not run after which, with nodes known by their index. A value that cannot leave
 * ONNX Runtime, such as a sequence, binds its producer and its readers both ways.
 */
final class Dataflow {
  /** Besides those with Sequence or Optional in their names, these may pass other than tensors. */
  private static final Set<String> PASS_ANYTHING = Set.of("Identity", "If", "Loop", "Scan");

  private final List<List<Integer>> before = new ArrayList<>();
  private final List<List<Integer>> after = new ArrayList<>();

  Dataflow(Graph graph) {
    List<Node> nodes = graph.nodes();
    Set<String> tensors = new HashSet<>();
    for (Node node : nodes) {
      before.add(new ArrayList<>());
      after.add(new ArrayList<>());
      if (knowsOnlyTensors(node)) {
        tensors.addAll(node.inputs());
        tensors.addAll(node.outputs());
      }
    }
    GraphIndex index = new GraphIndex(nodes);
    for (int reader = 0; reader < nodes.size(); reader++) {
      for (String value : reads(nodes.get(reader))) {
        Integer producer = index.producer(value).map(index::position).orElse(null);
        if (producer != null) {
          link(producer, reader);
          boolean portable =
              graph
                  .type(value)
                  .map(type -> Fallback.carries(type.dataType()))
                  .orElse(tensors.contains(value));
          if (!portable) {
            link(reader, producer);
          }
        }
      }
    }
  }

  /** Returns a node's operands, and the outer values that its subgraphs read. */
  static Set<String> reads(Node node) {
    return new LinkedHashSet<>(Subgraphs.reads(node));
  }

  private static boolean knowsOnlyTensors(Node node) {
    String op = node.op();
    return (node.domain().isEmpty() || node.domain().equals("com.microsoft"))
        && !(op.contains("Sequence") || op.contains("Optional") || PASS_ANYTHING.contains(op));
  }

  private void link(int from, int to) {
    after.get(from).add(to);
    before.get(to).add(from);
  }

  List<Integer> before(int node) {
    return before.get(node);
  }

  List<Integer> after(int node) {
    return after.get(node);
  }

  /** Returns these nodes with all that depend on them. */
  BitSet downstream(BitSet nodes) {
    return closure(nodes, after);
  }

  /** Returns these nodes with all on which they depend. */
  BitSet upstream(BitSet nodes) {
    return closure(nodes, before);
  }

  /**
   * Returns the groups of nodes that no cut may separate, in topological order: the strongly
   * connected components, by Kosaraju's algorithm.
   */
  List<List<Integer>> groups() {
    BitSet seen = new BitSet();
    List<Integer> finished = new ArrayList<>();
    for (int node = 0; node < after.size(); node++) {
      finished.addAll(postOrder(node, after, seen));
    }
    seen.clear();
    List<List<Integer>> groups = new ArrayList<>();
    for (int node : finished.reversed()) {
      if (!seen.get(node)) {
        groups.add(postOrder(node, before, seen));
      }
    }
    return groups;
  }

  private static BitSet closure(BitSet nodes, List<List<Integer>> edges) {
    BitSet seen = new BitSet();
    nodes.stream().forEach(node -> postOrder(node, edges, seen));
    return seen;
  }

  /** Visits what has not been seen, without recursion, as chains can be very long. */
  private static List<Integer> postOrder(int root, List<List<Integer>> edges, BitSet seen) {
    record Visit(int node, Iterator<Integer> next) {}
    List<Integer> finished = new ArrayList<>();
    Deque<Visit> path = new ArrayDeque<>();
    if (!seen.get(root)) {
      seen.set(root);
      path.addLast(new Visit(root, edges.get(root).iterator()));
    }
    while (!path.isEmpty()) {
      Iterator<Integer> next = path.getLast().next;
      if (next.hasNext()) {
        int node = next.next();
        if (!seen.get(node)) {
          seen.set(node);
          path.addLast(new Visit(node, edges.get(node).iterator()));
        }
      } else {
        finished.add(path.removeLast().node);
      }
    }
    return finished;
  }
}
