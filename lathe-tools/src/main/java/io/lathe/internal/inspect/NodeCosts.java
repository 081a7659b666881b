package io.lathe.internal.inspect;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.trace.NodeWork;
import java.util.OptionalLong;

/** The profiler's count of a node's work, for a graph that has not run and so may be invalid. */
public final class NodeCosts {
  private NodeCosts() {}

  /** Returns nothing if the operator has no rule, or a shape is unknown or impossible. */
  public static OptionalLong flops(Node node, Graph graph) {
    try {
      Long flops = NodeWork.of(node, graph::type).flops();
      return flops == null || flops < 0 ? OptionalLong.empty() : OptionalLong.of(flops);
    } catch (BadInputException | IndexOutOfBoundsException | ArithmeticException _) {
      return OptionalLong.empty();
    }
  }
}
