package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import java.util.List;
import java.util.stream.Stream;

/** An operation, with the nodes of the graph that it stands for, in topological order. */
public record Step(Operation operation, List<Node> nodes) {
  public Step {
    nodes = List.copyOf(nodes);
  }

  /** Returns how many of the schedule's steps this stands for. */
  public int span() {
    return operation instanceof Merged merged ? merged.parts().size() : 1;
  }

  /** Returns all that it reads, and then what it writes. */
  public Stream<View> views() {
    return Stream.concat(operation.inputs().stream(), Stream.of(operation.output()));
  }
}
