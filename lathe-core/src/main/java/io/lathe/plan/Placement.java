package io.lathe.plan;

import java.util.List;

/**
 * Nodes that a plan runs as one step, and what runs them.
 *
 * @param implementation the library or kernel, with the configuration chosen for it
 */
public record Placement(List<String> nodes, Device device, String implementation) {
  public Placement {
    nodes = List.copyOf(nodes);
  }
}
