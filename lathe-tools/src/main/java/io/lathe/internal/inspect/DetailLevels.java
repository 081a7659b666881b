package io.lathe.internal.inspect;

import static java.util.stream.Collectors.joining;

import io.lathe.internal.inspect.GraphLayout.Link;
import io.lathe.internal.text.Numbers;
import io.lathe.tensor.Dim;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A graph at several levels of detail: the modules up to some size folded, and last every unit. */
final class DetailLevels {
  /** A level is worth having if the next has so many times its boxes. */
  private static final double STEP = 1.6;

  private static final int FEWEST_MODULES = 2;

  /** Modules whose sizes differ by less than this are of a kind, and fold together. */
  private static final double ALIKE = 1.25;

  private static final int DEEPEST = 16;

  record Level(String title, int width, int height, List<Box> boxes, List<Edge> edges) {}

  record Box(
      int x,
      int y,
      int width,
      int height,
      String kind,
      String title,
      String subtitle,
      String shape,
      List<Integer> members) {}

  record Edge(int from, int to, List<Integer> points) {}

  /** The units in one module, or a single unit. */
  private record Group(List<String> module, List<Integer> members) {}

  private final GraphStage stage;
  private final List<List<String>> modules;
  private final Map<String, List<Integer>> writers;
  private final Map<List<String>, Integer> sizes = new HashMap<>();

  private DetailLevels(GraphStage stage, List<List<String>> modules) {
    this.stage = stage;
    this.modules = modules;
    this.writers = stage.index(GraphUnit::writes);
    modules.forEach(path -> around(path).forEach(module -> sizes.merge(module, 1, Integer::sum)));
  }

  /** Returns the levels from the coarsest on, given each unit's module from the outside in. */
  static List<Level> of(GraphStage stage, List<List<String>> modules) {
    DetailLevels levels = new DetailLevels(stage, modules);
    List<Group> finest = levels.fold(0);
    List<Level> all = new ArrayList<>(List.of(levels.draw("Every node", finest)));
    int boxes = finest.size();
    TreeSet<Integer> sizes = new TreeSet<>(levels.sizes.values());
    for (int size : sizes) {
      Integer next = sizes.higher(size);
      if (next != null && next < size * ALIKE) {
        continue;
      }
      List<Group> groups = levels.fold(size);
      long folded = groups.stream().filter(group -> group.members.size() > 1).count();
      if (groups.size() * STEP <= boxes && folded >= FEWEST_MODULES) {
        boxes = groups.size();
        all.addFirst(levels.draw("Modules, in " + boxes + " boxes", groups));
      }
    }
    return all;
  }

  private static Stream<List<String>> around(List<String> path) {
    return IntStream.rangeClosed(1, Math.min(path.size(), DEEPEST))
        .mapToObj(n -> path.subList(0, n));
  }

  /** Puts each unit in the outermost module around it that has at most so many units. */
  private List<Group> fold(int largest) {
    Map<Object, Group> groups = new LinkedHashMap<>();
    for (int i = 0; i < modules.size(); i++) {
      List<String> module =
          around(modules.get(i))
              .filter(each -> sizes.getOrDefault(each, 0) <= largest)
              .findFirst()
              .orElse(List.of());
      Object key = module.isEmpty() ? i : module;
      // A module runs when its last unit does, so that the edges between modules point down.
      Group group =
          Objects.requireNonNullElse(groups.remove(key), new Group(module, new ArrayList<>()));
      group.members.add(i);
      groups.put(key, group);
    }
    return List.copyOf(groups.values());
  }

  private Level draw(String title, List<Group> groups) {
    int[] boxOf = new int[modules.size()];
    for (int box = 0; box < groups.size(); box++) {
      for (int member : groups.get(box).members) {
        boxOf[member] = box;
      }
    }
    Set<Link> distinct = new LinkedHashSet<>();
    for (int reader = 0; reader < boxOf.length; reader++) {
      for (String value : stage.units().get(reader).reads()) {
        for (int writer : writers.getOrDefault(value, List.of())) {
          distinct.add(new Link(boxOf[writer], boxOf[reader]));
        }
      }
    }
    List<Link> links = distinct.stream().filter(link -> link.from() != link.to()).toList();
    GraphLayout layout = GraphLayout.of(groups.size(), links);
    return new Level(
        title,
        layout.width(),
        layout.height(),
        IntStream.range(0, groups.size())
            .mapToObj(i -> box(groups.get(i), layout.corners().get(i)))
            .toList(),
        IntStream.range(0, links.size())
            .mapToObj(i -> new Edge(links.get(i).from(), links.get(i).to(), layout.routes().get(i)))
            .toList());
  }

  private Box box(Group group, GraphLayout.Point corner) {
    GraphUnit last = stage.units().get(group.members.getLast());
    List<String> module = modules.get(group.members.getLast());
    boolean folded = group.members.size() > 1;
    String result = last.nodes().isEmpty() ? last.name() : last.nodes().getLast().output();
    return new Box(
        corner.x(),
        corner.y(),
        GraphLayout.BOX_WIDTH,
        GraphLayout.BOX_HEIGHT,
        folded ? "module" : last.kind(),
        folded ? String.join(".", group.module) : last.op().replace("Normalization", "Norm"),
        folded
            ? Numbers.count(group.members.size(), "node")
            : module.isEmpty() ? last.name() : String.join(".", module),
        stage
            .graph()
            .type(result)
            .flatMap(TensorType::dims)
            .map(dims -> dims.stream().map(Dim::toString).collect(joining("×")))
            .orElse(""),
        group.members);
  }
}
