package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import java.util.List;

/** An operation, with the nodes of the graph that it stands for, in topological order. */
public record Step(Operation operation, List<Node> nodes) {
  public Step {
    nodes = List.copyOf(nodes);
  }
}
