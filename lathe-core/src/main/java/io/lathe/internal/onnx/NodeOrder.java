package io.lathe.internal.onnx;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Node;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.Map;

/** A depth-first topological sort, which leaves nodes that are already in order as they are. */
final class NodeOrder {
  private NodeOrder() {}

  /** A node and every value that it reads, those that its subgraphs capture included. */
  record Reader(Node node, List<String> reads) {}

  private enum State {
    OPEN,
    PLACED
  }

  private record Visit(int index, Iterator<String> pending) {}

  /** Sorts {@code nodes}, given the index of the node that defines each value. */
  static List<Node> sort(List<Reader> nodes, Map<String, Integer> producers) {
    List<Node> sorted = new ArrayList<>();
    State[] states = new State[nodes.size()];
    Deque<Visit> path = new ArrayDeque<>();
    for (int root = 0; root < nodes.size(); root++) {
      if (states[root] == null) {
        states[root] = State.OPEN;
        path.push(new Visit(root, nodes.get(root).reads().iterator()));
      }
      while (!path.isEmpty()) {
        Visit visit = path.getFirst();
        Node node = nodes.get(visit.index()).node();
        if (!visit.pending().hasNext()) {
          states[path.pop().index()] = State.PLACED;
          sorted.add(node);
          continue;
        }
        String value = visit.pending().next();
        Integer producer = producers.get(value);
        if (producer == null || states[producer] == State.PLACED) {
          continue;
        }
        if (states[producer] == State.OPEN) {
          throw new BadInputException(
              "the graph has a cycle: %s reads '%s', which depends on that node's own result"
                  .formatted(node, value));
        }
        states[producer] = State.OPEN;
        path.push(new Visit(producer, nodes.get(producer).reads().iterator()));
      }
    }
    return sorted;
  }
}
