package io.lathe.internal.numerics.layers;

import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Nodes that run together, and after which values can be rounded and compared.
 *
 * @param measured whether it computes floats from the inputs' contents. Shape arithmetic, constants
 *     and integers are never rounded.
 * @param function what an approximate mode computes in place of the nodes
 */
public record Layer(
    String name,
    String op,
    List<Node> nodes,
    List<String> outputs,
    boolean measured,
    Optional<VectorFunction> function) {

  /** Returns the values that its nodes read, and do not define. */
  public Set<String> operands() {
    Set<String> read = new LinkedHashSet<>();
    nodes.forEach(node -> read.addAll(Subgraphs.reads(node)));
    nodes.forEach(node -> node.outputs().forEach(read::remove));
    return read;
  }

  /** Whether it is a matrix product or a convolution, whose first two operands are multiplied. */
  public boolean isProduct() {
    return nodes.size() == 1 && Products.isProduct(nodes.getFirst());
  }
}
