package io.lathe.internal.kernel.lower;

import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.SizesNodes;
import io.lathe.internal.precision.Precisions;
import io.lathe.internal.rewrite.OpenModel;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Chooses precision, layout and fusion for a graph, whose sizes may be open. It needs no GPU. */
public final class Lowering {
  static final Set<String> OPERATORS =
      Stream.of(ElementwiseOps.names(), Operations.names(), Movements.NAMES, Decompositions.names())
          .flatMap(Set::stream)
          .collect(Collectors.toUnmodifiableSet());

  /** Operators that take their result's sizes from their inputs, and read no data. */
  private static final Set<String> SHAPE_READERS = Set.of("ConstantOfShape", "Range");

  /** Operators whose inputs after the first say only what their result's sizes tell too. */
  private static final Set<String> PARAMETER_READERS =
      Set.of("Expand", "Reshape", "Resize", "Slice", "Split", "Tile", "TopK");

  private final SizedGraph graph;
  private final Style style;
  private final Values values;
  private final Hazards hazards;
  private final LoweringState state;
  private final List<Step> steps = new ArrayList<>();
  private final List<Node> free = new ArrayList<>();

  private Lowering(SizedGraph graph, Style style, Formats formats) {
    this.graph = graph;
    this.style = style;
    this.values = new Values(graph, style, formats);
    this.hazards = new Hazards(graph, style, formats);
    this.state = new LoweringState(graph, formats, values, hazards);
  }

  /**
   * Lowers a model whose input shapes are fixed and whose constants are folded.
   *
   * @throws UnsupportedModelException with the refusal that {@link Support} would have given
   */
  public static Schedule lower(OnnxModel model, Style style) {
    return lower(model, style, Fp8Scope.LARGE);
  }

  public static Schedule lower(OnnxModel model, Style style, Fp8Scope fp8) {
    return lower(model, model, style, fp8);
  }

  /** Lowers a part of a model, whose other parts have their say in what must stay wide. */
  public static Schedule lower(OnnxModel part, OnnxModel whole, Style style, Fp8Scope fp8) {
    return lower(new SizedGraph(part, fp8), whole, style);
  }

  /** Lowers a model once for all the sizes that it leaves open. */
  public static Schedule lower(OpenModel model, Style style, Fp8Scope fp8) {
    return lower(new SizedGraph(model, fp8), model.model(), style);
  }

  private static Schedule lower(SizedGraph graph, OnnxModel whole, Style style) {
    Optional<Support.Refusal> refusal = new Support(graph).refusal();
    if (refusal.isPresent()) {
      throw new UnsupportedModelException(refusal.get().message());
    }
    Supplier<Precisions> pass = () -> new Precisions(whole.graph());
    Formats formats = new Formats(graph, style.formats(), false, pass);
    Supplier<Schedule> wider =
        () ->
            new Lowering(graph, style, new Formats(graph, style.formats(), true, pass))
                .run(Optional.empty());
    return new Lowering(graph, style, formats)
        .run(Optional.of(wider).filter(_ -> formats.narrows()));
  }

  /** Returns the operators that can be lowered; one of Lathe's own has its domain in front. */
  public static SortedSet<String> operators() {
    return new TreeSet<>(OPERATORS);
  }

  private Schedule run(Optional<Supplier<Schedule>> wider) {
    SequencedMap<String, View> inputs = new LinkedHashMap<>();
    graph.graph().inputs().forEach(name -> inputs.put(name, values.edge(name, true)));
    inputs.forEach(values::define);
    graph.graph().nodes().stream()
        .filter(node -> SizesNodes.is(node) && needsMemory(node.output()))
        .forEach(this::store);
    Fusion.groups(graph, style.fuses()).forEach(this::lower);
    SequencedMap<String, View> outputs = new LinkedHashMap<>();
    graph.graph().outputs().forEach(name -> outputs.put(name, values.edge(name, false)));
    outputs.forEach(
        (name, edge) -> {
          if (!values.view(name).equals(edge)) {
            emit(List.of(new Elementwise(hazards.read(values.view(name)), edge)), List.of());
          }
        });
    return new Schedule(inputs, outputs, steps, free, new Safeguards(hazards.tables(), wider));
  }

  /** Whether sizes are read as data, and otherwise than as one number in a formula. */
  private boolean needsMemory(String sizes) {
    return graph.isOutput(sizes)
        || graph.readers(sizes).stream()
            .filter(reader -> !SHAPE_READERS.contains(reader.op()))
            .filter(
                reader -> !PARAMETER_READERS.contains(reader.op()) || reader.input(0).equals(sizes))
            .anyMatch(
                reader ->
                    !ElementwiseOps.covers(reader)
                        || Lookups.covers(reader)
                        || graph.sizes(sizes).size() != 1);
  }

  private void store(Node node) {
    List<Size> sizes = graph.sizes(node.output());
    View whole = values.allocate(node.output(), Layout.rowMajor(graph.dims(node.output())));
    for (int i = 0; i < sizes.size(); i++) {
      View element = whole.dims().rank() == 0 ? whole : whole.slice(0, i, 1, 1);
      Layout one = Layout.rowMajor(element.dims());
      Formula.Term value = new Formula.Index(new View(new Buffer.Indices(), sizes.get(i), one));
      emit(List.of(new Elementwise(new Formula(List.of(value)), element)), List.of(node));
    }
  }

  private void lower(Fusion.Group group) {
    Node anchor = group.anchor;
    List<Operation> operations;
    if (anchor == null) {
      operations = List.of(chain(group));
    } else if (Movements.covers(graph, anchor)) {
      operations = new Movements(state).lower(anchor);
    } else {
      operations =
          Decompositions.covers(graph, anchor)
              ? Decompositions.lower(new PrimitiveSequence(state, group, anchor))
              : Operations.lower(new Site(state, group, anchor));
      hazards
          .underflowCheck(anchor)
          .map(check -> UnderflowChecks.lower(new Site(state, group, anchor), check))
          .ifPresent(check -> emit(List.of(check), List.of()));
    }
    hazards.wrote(operations, group.last().output());
    emit(operations, group.nodes());
  }

  /** A chain by itself writes in the order in which it reads. */
  private Operation chain(Fusion.Group group) {
    String result = group.last().output();
    Dims shape = graph.dims(result);
    Formula formula = new FormulaBuilder(state, shape).build(group.epilogue, result);
    return new Elementwise(formula, values.allocate(result, formula.denseLayout(shape)));
  }

  private void emit(List<Operation> operations, List<Node> nodes) {
    List<Operation> needed =
        operations.stream().filter(operation -> !operation.output().dims().isEmpty()).toList();
    needed.forEach(operation -> steps.add(new Step(operation, nodes)));
    if (needed.isEmpty()) {
      free.addAll(nodes);
    }
  }
}
