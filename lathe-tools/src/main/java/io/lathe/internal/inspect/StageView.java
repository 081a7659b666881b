package io.lathe.internal.inspect;

import io.lathe.internal.graph.Node;
import io.lathe.internal.text.Numbers;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A stage with what it has from those before it: its units' origins, modules and former names. */
final class StageView {
  /** What the page knows of a unit. Indices are of units: in the previous stage for origins. */
  record Detail(
      String name,
      String op,
      String module,
      String runs,
      boolean free,
      List<Part> nodes,
      List<Value> inputs,
      List<Value> outputs,
      Set<Integer> origins,
      @Nullable String fate,
      List<@Nullable Double> figures) {}

  record Part(String name, String op, List<List<String>> attributes) {}

  /** A value, with the unit at its other end. */
  record Value(String name, String type, String contents, @Nullable Integer unit) {}

  record Drawn(
      String title, String note, long size, List<Detail> units, List<DetailLevels.Level> levels) {}

  private final GraphStage stage;
  private final Map<String, List<Integer>> writers;
  private final Map<String, List<Integer>> readers;
  private final WeightSummary weights;

  /** The units that do the work of each node of this graph, or of an earlier one. */
  private final Map<String, List<Integer>> doers;

  private final Map<String, List<String>> modules = new HashMap<>();
  private final List<Set<Integer>> origins = new ArrayList<>();
  private final List<List<@Nullable Double>> figures = new ArrayList<>();
  private final double[] flops;
  private Map<String, String> fates = Map.of();

  private StageView(GraphStage stage) {
    this.stage = stage;
    this.writers = stage.index(GraphUnit::writes);
    this.readers = stage.index(GraphUnit::reads);
    this.weights = new WeightSummary(stage.graph());
    this.doers = stage.byNode();
    this.flops = new double[stage.units().size()];
    for (GraphUnit unit : stage.units()) {
      double work =
          unit.nodes().stream().mapToDouble(n -> NodeCosts.flops(n, stage.graph()).orElse(0)).sum();
      double parameters =
          unit.nodes().stream()
              .flatMap(node -> weights.claim(node).stream())
              .mapToDouble(tensor -> (double) tensor.shape().size())
              .sum();
      flops[figures.size()] = work;
      figures.add(
          new ArrayList<>(
              Arrays.asList(work > 0 ? work : null, parameters > 0 ? parameters : null)));
      origins.add(new LinkedHashSet<>());
    }
  }

  static StageView first(GraphStage stage, Map<String, List<String>> modules) {
    StageView sheet = new StageView(stage);
    sheet.modules.putAll(modules);
    return sheet;
  }

  StageView next(GraphStage after) {
    StageView next = new StageView(after);
    Lineage lineage = Lineage.between(stage.graph(), after.graph());
    fates = lineage.fates();
    Map<String, List<Integer>> own = after.byNode();
    Map<String, List<Integer>> ports =
        after.index(unit -> unit.nodes().isEmpty() ? List.of(unit.op() + unit.name()) : List.of());
    List<List<Integer>> heirsOfUnits = new ArrayList<>();
    for (GraphUnit unit : stage.units()) {
      String heir = unit.nodes().isEmpty() ? null : lineage.heirs().get(unit.name());
      List<Integer> heirs =
          unit.nodes().isEmpty()
              ? ports.getOrDefault(unit.op() + unit.name(), List.of())
              : heir == null ? List.of() : own.getOrDefault(heir, List.of());
      heirs.forEach(each -> next.origins.get(each).add(heirsOfUnits.size()));
      heirsOfUnits.add(heirs);
      if (heir != null && !module(unit).isEmpty()) {
        next.modules.merge(heir, module(unit), (a, b) -> heir.equals(unit.name()) ? b : a);
      }
    }
    doers.forEach(
        (name, units) ->
            next.doers.putIfAbsent(
                name, units.stream().flatMap(unit -> heirsOfUnits.get(unit).stream()).toList()));
    next.adoptModules();
    next.inheritFlops(flops);
    return next;
  }

  /** A fused operator that has no count of its own does the work of those that it replaced. */
  private void inheritFlops(double[] before) {
    for (int i = 0; i < flops.length; i++) {
      if (stage.units().get(i).nodes().stream()
          .anyMatch(node -> NodeCosts.flops(node, stage.graph()).isEmpty())) {
        flops[i] = origins.get(i).stream().mapToDouble(origin -> before[origin]).sum();
        figures.get(i).set(0, flops[i] > 0 ? flops[i] : null);
      }
    }
  }

  /** A node that a rewrite added belongs where the first of its operands comes from. */
  private void adoptModules() {
    for (int i = 0; i < origins.size(); i++) {
      GraphUnit unit = stage.units().get(i);
      if (origins.get(i).isEmpty()) {
        unit.reads().stream()
            .flatMap(value -> writers.getOrDefault(value, List.of()).stream())
            .findFirst()
            .ifPresent(writer -> modules.put(unit.name(), module(stage.units().get(writer))));
      }
    }
  }

  private List<String> module(GraphUnit unit) {
    return unit.nodes().isEmpty() ? List.of() : modules.getOrDefault(unit.name(), List.of());
  }

  /** Returns how many names these and the graph's nodes share, over how many there are in all. */
  double likeness(Set<String> names) {
    Set<String> own = stage.byNode().keySet();
    long shared = names.stream().filter(own::contains).count();
    return shared == 0 ? 0 : (double) shared / (own.size() + names.size() - shared);
  }

  /** Gives each unit its figure, and returns what a reader must know of them. */
  String add(NodeMeasure measure) {
    @Nullable Double[] values = new Double[figures.size()];
    double total = 0;
    double unplaced = 0;
    for (NodeMeasure.Reading reading : measure.readings()) {
      List<Integer> units = measure.kind() == NodeMeasure.Kind.TIME ? ran(reading) : carry(reading);
      for (int unit : units) {
        double sofar = Objects.requireNonNullElse(values[unit], 0.0);
        values[unit] =
            measure.kind() == NodeMeasure.Kind.TIME
                ? sofar + reading.value()
                : Math.max(sofar, Math.min(reading.value(), Double.MAX_VALUE));
      }
      total += reading.value();
      unplaced += units.isEmpty() ? reading.value() : 0;
    }
    for (int i = 0; i < values.length; i++) {
      figures.get(i).add(values[i]);
    }
    if (measure.kind() != NodeMeasure.Kind.TIME) {
      return measure.method();
    }
    return measure.method()
        + " A box has the sum for the nodes that it stands for."
        + (unplaced > 0
            ? " %s of the time is of nodes that no box here stands for."
                .formatted(Numbers.percent(unplaced / total))
            : "");
  }

  /** A time of several nodes is not divided: it goes to the unit that does most of their work. */
  private List<Integer> ran(NodeMeasure.Reading reading) {
    return reading.names().stream()
        .flatMap(name -> doers.getOrDefault(name, List.of()).stream())
        .max(Comparator.comparingDouble(unit -> flops[unit]))
        .stream()
        .toList();
  }

  private List<Integer> carry(NodeMeasure.Reading reading) {
    String value = reading.names().getFirst();
    return Stream.concat(
            writers.getOrDefault(value, List.of()).stream(),
            readers.getOrDefault(value, List.of()).stream()
                .filter(unit -> stage.units().get(unit).isPort(GraphUnit.OUTPUT)))
        .toList();
  }

  Drawn draw() {
    List<GraphUnit> units = stage.units();
    return new Drawn(
        stage.title(),
        stage.note(),
        units.stream().filter(unit -> !unit.nodes().isEmpty() && !isFree(unit)).count(),
        IntStream.range(0, units.size()).mapToObj(this::detail).toList(),
        DetailLevels.of(stage, units.stream().map(this::module).toList()));
  }

  private static boolean isFree(GraphUnit unit) {
    return unit.runs().endsWith(GraphStage.VIEW);
  }

  private Detail detail(int index) {
    GraphUnit unit = stage.units().get(index);
    return new Detail(
        unit.name(),
        unit.op(),
        String.join(".", module(unit)),
        unit.runs(),
        isFree(unit),
        unit.nodes().stream().map(StageView::part).toList(),
        unit.reads().stream().map(value -> value(value, writers)).toList(),
        unit.writes().stream()
            .filter(value -> unit.nodes().size() <= 1 || readers.containsKey(value))
            .map(value -> value(value, readers))
            .toList(),
        origins.get(index),
        unit.nodes().isEmpty() ? null : fates.get(unit.name()),
        figures.get(index));
  }

  private static Part part(Node node) {
    List<List<String>> attributes = new ArrayList<>();
    if (!node.domain().isEmpty()) {
      attributes.add(List.of("domain", node.domain()));
    }
    node.attributes()
        .forEach((key, value) -> attributes.add(List.of(key, AttributeText.of(value))));
    return new Part(node.name(), node.op(), attributes);
  }

  private Value value(String name, Map<String, List<Integer>> ends) {
    Optional<Tensor> constant = weights.constant(name);
    return new Value(
        name,
        constant
            .map(tensor -> "constant " + tensor.type())
            .or(() -> stage.graph().type(name).map(TensorType::toString))
            .orElse("no known tensor type"),
        constant.map(AttributeText::contents).orElse(""),
        ends.getOrDefault(name, List.of()).stream().findFirst().orElse(null));
  }
}
