package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.CustomOperator;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Groups nodes so that only the last value of each group reaches memory.
 *
 * <pre>
 * [element-wise ...] → Conv, product, pool, reduction or softmax → [element-wise ...]
 *     prologue                         anchor                          epilogue
 * </pre>
 *
 * A node joins a group only when all its readers are in that group, so nothing is computed twice
 * and no value that anyone else needs disappears.
 */
final class Fusion {
  /** Bounds a kernel's compile time and the size of its argument list. */
  private static final int MAX_CHAIN = 48;

  /** Nodes that become one step. Without an anchor, all are in the epilogue. */
  static final class Group {
    final List<Node> prologue = new ArrayList<>();
    @Nullable Node anchor;
    final List<Node> epilogue = new ArrayList<>();

    List<Node> nodes() {
      return Stream.of(prologue.stream(), Stream.ofNullable(anchor), epilogue.stream())
          .flatMap(part -> part)
          .toList();
    }

    Node last() {
      return nodes().getLast();
    }
  }

  private final SizedGraph graph;
  private final Map<String, Group> groupOf = new HashMap<>();

  private Fusion(SizedGraph graph) {
    this.graph = graph;
  }

  /** Returns groups that hold each node once, in an order in which they can run. */
  static List<Group> groups(SizedGraph graph, boolean fuse) {
    Fusion fusion = new Fusion(graph);
    List<Node> nodes = graph.nodes();
    Map<String, Integer> position = new HashMap<>();
    nodes.forEach(node -> position.put(node.name(), position.size()));
    nodes.reversed().forEach(node -> fusion.place(node, fuse));
    if (fuse) {
      nodes.stream().filter(fusion::isAnchor).forEach(fusion::takePrologue);
    }
    return fusion.groupOf.values().stream()
        .distinct()
        .sorted(Comparator.comparingInt(group -> position.getOrDefault(group.last().name(), 0)))
        .toList();
  }

  private boolean isAnchor(Node node) {
    return !ElementwiseOps.covers(node) && !Movements.covers(graph, node);
  }

  /** An epilogue starts from a float, which only a custom operator's result may not be. */
  private boolean takesEpilogue(Node node) {
    return isAnchor(node)
        && !Decompositions.covers(graph, node)
        && (!CustomOperator.isDeclared(node) || graph.type(node.output()).isFloat());
  }

  private void place(Node node, boolean fuse) {
    boolean elementwise = ElementwiseOps.covers(node);
    Group group =
        (fuse && (elementwise || takesEpilogue(node)) ? soleReader(node) : Optional.<Group>empty())
            .filter(reader -> elementwise || reader.anchor == null)
            .orElseGet(Group::new);
    if (elementwise) {
      group.epilogue.addFirst(node);
    } else {
      group.anchor = node;
    }
    groupOf.put(node.name(), group);
  }

  /** Returns the group whose epilogue alone reads the node's value, element for element. */
  private Optional<Group> soleReader(Node node) {
    String value = node.output();
    List<Node> readers = graph.readers(value);
    if (graph.isOutput(value)
        || readers.isEmpty()
        || !readers.stream()
            .allMatch(reader -> ElementwiseOps.covers(reader) && !Lookups.covers(reader))) {
      return Optional.empty();
    }
    Group group = group(readers.getFirst());
    boolean joins =
        readers.stream().allMatch(reader -> group(reader).equals(group))
            && group.epilogue.size() < MAX_CHAIN
            && graph.dims(value).equals(graph.dims(group.last().output()));
    return joins ? Optional.of(group) : Optional.empty();
  }

  private void takePrologue(Node anchor) {
    String value = anchor.input(0);
    if (graph.isOutput(value)
        || graph.useCount(value) != 1
        || !Operations.takesPrologue(graph, anchor)) {
      return;
    }
    Optional<Group> chain = graph.producer(value).map(this::group).filter(g -> g.anchor == null);
    if (chain.isPresent()) {
      Group group = group(anchor);
      group.prologue.addAll(chain.get().epilogue);
      group.prologue.forEach(node -> groupOf.put(node.name(), group));
    }
  }

  private Group group(Node node) {
    return Optional.ofNullable(groupOf.get(node.name())).orElseThrow();
  }
}
