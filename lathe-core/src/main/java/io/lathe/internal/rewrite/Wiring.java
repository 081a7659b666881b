package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The nodes of a graph under edit, indexed by the values that they define and read, with the list
 * of those that an edit has touched. An edit costs time in proportion to the edges that it moves.
 */
final class Wiring {
  /** The operand index of a value that a node's subgraphs read. */
  private static final int CAPTURE = -1;

  /** A node, with operands that change in place: a Concat may have thousands. */
  private static final class Slot {
    final int position;
    final int serial;
    Node node;
    @Nullable List<String> changedInputs;

    Slot(Node node, int position, int serial) {
      this.node = node;
      this.position = position;
      this.serial = serial;
    }

    void setInput(int index, String value) {
      if (changedInputs == null) {
        changedInputs = new ArrayList<>(node.inputs());
      }
      changedInputs.set(index, value);
    }

    Node current() {
      if (changedInputs != null) {
        node = node.withInputs(changedInputs);
        changedInputs = null;
      }
      return node;
    }
  }

  private record Use(Slot slot, int index) {}

  private static final Comparator<Slot> ORDER =
      Comparator.<Slot>comparingInt(slot -> slot.position).thenComparingInt(slot -> slot.serial);

  private final Map<String, Slot> slots = new HashMap<>();
  private final Map<String, Slot> producers = new HashMap<>();
  private final Map<String, Set<Use>> uses = new HashMap<>();
  private final NavigableSet<Slot> pending = new TreeSet<>(ORDER);
  private final Set<String> abandoned = new LinkedHashSet<>();
  private int serials;

  Wiring(List<Node> nodes) {
    for (int position = 0; position < nodes.size(); position++) {
      insert(nodes.get(position), position);
    }
  }

  Optional<Node> node(String name) {
    return Optional.ofNullable(slots.get(name)).map(Slot::current);
  }

  Optional<Node> producer(String value) {
    return Optional.ofNullable(producers.get(value)).map(Slot::current);
  }

  /** Returns how many operands and subgraph captures read a value. */
  int useCount(String value) {
    return usesOf(value).size();
  }

  List<Node> readers(String value) {
    return usesOf(value).stream()
        .map(Use::slot)
        .distinct()
        .sorted(ORDER)
        .map(Slot::current)
        .toList();
  }

  /** Takes the earliest node that has not been looked at since it, or a neighbour, changed. */
  Optional<Node> nextPending() {
    return Optional.ofNullable(pending.pollFirst()).map(Slot::current);
  }

  /** Takes the values that have lost their last reader since the previous call. */
  List<String> takeAbandoned() {
    List<String> values = abandoned.stream().filter(value -> useCount(value) == 0).toList();
    abandoned.clear();
    return values;
  }

  void touchReaders(String value) {
    usesOf(value).forEach(use -> pending.add(use.slot()));
  }

  /** Puts any number of nodes in the place of one. */
  void replace(Node old, List<Node> nodes) {
    Slot slot = Objects.requireNonNull(slots.remove(old.name()));
    slot.node.outputs().forEach(producers::remove);
    forEachUse(slot, this::release);
    pending.remove(slot);
    for (Node node : nodes) {
      insert(node, slot.position);
      node.outputs().forEach(this::touchReaders);
    }
  }

  /** Makes every reader of one value read another. */
  void redirect(String from, String to) {
    for (Use use : usesOf(from)) {
      Slot slot = use.slot();
      if (use.index() == CAPTURE) {
        slot.node = Subgraphs.renameCaptures(slot.node, Map.of(from, to));
      } else {
        slot.setInput(use.index(), to);
      }
      acquire(to, use);
      pending.add(slot);
    }
    uses.remove(from);
  }

  /** Returns the nodes in topological order, as near to their first order as edits allow. */
  List<Node> sorted() {
    Map<Slot, Integer> waitingFor = new HashMap<>();
    producers.keySet().stream()
        .flatMap(value -> usesOf(value).stream())
        .forEach(use -> waitingFor.merge(use.slot(), 1, Integer::sum));
    Queue<Slot> ready = new PriorityQueue<>(ORDER);
    slots.values().stream().filter(slot -> !waitingFor.containsKey(slot)).forEach(ready::add);
    List<Node> sorted = new ArrayList<>();
    while (!ready.isEmpty()) {
      Node node = ready.remove().current();
      sorted.add(node);
      for (String value : node.outputs()) {
        for (Use use : usesOf(value)) {
          if (waitingFor.merge(use.slot(), -1, Integer::sum) == 0) {
            ready.add(use.slot());
          }
        }
      }
    }
    if (sorted.size() != slots.size()) {
      throw new IllegalStateException("a rewrite left a cycle in the graph");
    }
    return sorted;
  }

  private void insert(Node node, int position) {
    Slot slot = new Slot(node, position, serials++);
    if (slots.put(node.name(), slot) != null) {
      throw new IllegalStateException("two nodes are named '" + node.name() + "'");
    }
    node.outputs().stream().filter(value -> !value.isEmpty()).forEach(v -> producers.put(v, slot));
    forEachUse(slot, this::acquire);
    pending.add(slot);
  }

  private static void forEachUse(Slot slot, BiConsumer<String, Use> action) {
    Node node = slot.current();
    for (int index = 0; index < node.inputs().size(); index++) {
      if (node.hasInput(index)) {
        action.accept(node.input(index), new Use(slot, index));
      }
    }
    Subgraphs.captures(node).forEach(value -> action.accept(value, new Use(slot, CAPTURE)));
  }

  private void acquire(String value, Use use) {
    uses.computeIfAbsent(value, _ -> new LinkedHashSet<>()).add(use);
  }

  private void release(String value, Use use) {
    Objects.requireNonNull(uses.get(value)).remove(use);
    int left = useCount(value);
    if (left == 1) {
      // Rules that declined because the value was shared may now apply.
      touchReaders(value);
    } else if (left == 0) {
      abandoned.add(value);
      Optional.ofNullable(producers.get(value)).ifPresent(pending::add);
    }
  }

  private Set<Use> usesOf(String value) {
    return uses.getOrDefault(value, Set.of());
  }
}
