package io.lathe.internal.graph;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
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
 * The nodes of a graph, indexed by the values that they produce and read. It can be edited, in time
 * proportional to the edges that move, and then lists the nodes that the edits have touched.
 */
public final class GraphIndex {
  /** The operand index of a value that a node's subgraphs read. */
  private static final int CAPTURE = -1;

  /** A node, with operands that change in place: a Concat may have thousands. */
  private static final class Entry {
    final int position;
    final int serial;
    Node node;
    @Nullable List<String> changedInputs;

    Entry(Node node, int position, int serial) {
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

  private record Use(Entry entry, int index) {}

  private static final Comparator<Entry> ORDER =
      Comparator.<Entry>comparingInt(entry -> entry.position)
          .thenComparingInt(entry -> entry.serial);

  private final Map<String, Entry> entries = new HashMap<>();
  private final Map<String, Entry> producers = new HashMap<>();
  private final Map<String, Set<Use>> uses = new HashMap<>();
  private final NavigableSet<Entry> pending = new TreeSet<>(ORDER);
  private final Set<String> abandoned = new LinkedHashSet<>();
  private int serials;

  /** Indexes nodes that are in topological order. */
  public GraphIndex(List<Node> nodes) {
    for (int position = 0; position < nodes.size(); position++) {
      insert(nodes.get(position), position);
    }
  }

  public Optional<Node> node(String name) {
    return Optional.ofNullable(entries.get(name)).map(Entry::current);
  }

  public Optional<Node> producer(String value) {
    return Optional.ofNullable(producers.get(value)).map(Entry::current);
  }

  /** Returns where a node stood in the list that was indexed, or the one that it replaces did. */
  public int position(Node node) {
    return Objects.requireNonNull(entries.get(node.name())).position;
  }

  /** Returns how many operands and subgraph captures read a value. */
  public int useCount(String value) {
    return usesOf(value).size();
  }

  /** Returns the nodes that read a value, each once and in the graph's order. */
  public List<Node> readers(String value) {
    return usesOf(value).stream()
        .map(Use::entry)
        .distinct()
        .sorted(ORDER)
        .map(Entry::current)
        .toList();
  }

  /**
   * Returns, in the graph's order, the nodes that lead from known values and constants to the
   * wanted ones.
   */
  public List<Node> upstream(Collection<String> wanted, Set<String> known) {
    Set<Entry> found = new TreeSet<>(ORDER);
    Deque<String> open = new ArrayDeque<>(wanted);
    while (!open.isEmpty()) {
      String value = open.pop();
      Entry producer = producers.get(value);
      if (producer != null && !known.contains(value) && found.add(producer)) {
        open.addAll(Subgraphs.reads(producer.current()));
      }
    }
    return found.stream().map(Entry::current).toList();
  }

  /** Takes the earliest node that has not been looked at since it, or a neighbour, changed. */
  public Optional<Node> nextPending() {
    return Optional.ofNullable(pending.pollFirst()).map(Entry::current);
  }

  /** Takes the values that have lost their last reader since the previous call. */
  public List<String> takeAbandoned() {
    List<String> values = abandoned.stream().filter(value -> useCount(value) == 0).toList();
    abandoned.clear();
    return values;
  }

  public void touchAll() {
    pending.addAll(entries.values());
  }

  public void touchReaders(String value) {
    usesOf(value).forEach(use -> pending.add(use.entry()));
  }

  /** Puts any number of nodes in the place of one. */
  public void replace(Node old, List<Node> nodes) {
    Entry entry = Objects.requireNonNull(entries.remove(old.name()));
    entry.node.outputs().forEach(producers::remove);
    forEachUse(entry, this::release);
    pending.remove(entry);
    for (Node node : nodes) {
      pending.add(insert(node, entry.position));
      node.outputs().forEach(this::touchReaders);
    }
  }

  /** Makes every reader of one value read another. */
  public void redirect(String from, String to) {
    for (Use use : usesOf(from)) {
      Entry entry = use.entry();
      if (use.index() == CAPTURE) {
        entry.node = Subgraphs.renameCaptures(entry.node, Map.of(from, to));
      } else {
        entry.setInput(use.index(), to);
      }
      acquire(to, use);
      pending.add(entry);
    }
    uses.remove(from);
  }

  /** Returns the nodes in topological order, as near to their first order as edits allow. */
  public List<Node> sorted() {
    Map<Entry, Integer> waitingFor = new HashMap<>();
    producers.keySet().stream()
        .flatMap(value -> usesOf(value).stream())
        .forEach(use -> waitingFor.merge(use.entry(), 1, Integer::sum));
    Queue<Entry> ready = new PriorityQueue<>(ORDER);
    entries.values().stream().filter(entry -> !waitingFor.containsKey(entry)).forEach(ready::add);
    List<Node> sorted = new ArrayList<>();
    while (!ready.isEmpty()) {
      Node node = ready.remove().current();
      sorted.add(node);
      for (String value : node.outputs()) {
        for (Use use : usesOf(value)) {
          if (waitingFor.merge(use.entry(), -1, Integer::sum) == 0) {
            ready.add(use.entry());
          }
        }
      }
    }
    if (sorted.size() != entries.size()) {
      throw new IllegalStateException("a rewrite left a cycle in the graph");
    }
    return sorted;
  }

  private Entry insert(Node node, int position) {
    Entry entry = new Entry(node, position, serials++);
    if (entries.put(node.name(), entry) != null) {
      throw new IllegalStateException("two nodes are named '" + node.name() + "'");
    }
    node.outputs().stream().filter(value -> !value.isEmpty()).forEach(v -> producers.put(v, entry));
    forEachUse(entry, this::acquire);
    return entry;
  }

  private static void forEachUse(Entry entry, BiConsumer<String, Use> action) {
    Node node = entry.current();
    for (int index = 0; index < node.inputs().size(); index++) {
      if (node.hasInput(index)) {
        action.accept(node.input(index), new Use(entry, index));
      }
    }
    Subgraphs.captures(node).forEach(value -> action.accept(value, new Use(entry, CAPTURE)));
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
