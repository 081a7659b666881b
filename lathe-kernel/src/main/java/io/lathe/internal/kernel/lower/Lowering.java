package io.lathe.internal.kernel.lower;

import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.lower.Operation.Elementwise;
import io.lathe.internal.ops.CustomOperator;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Chooses precision, layout and fusion for a graph of fixed shapes. It needs no GPU. */
public final class Lowering {
  private static final Set<String> OPERATORS =
      Stream.of(ElementwiseOps.names(), Anchors.names(), Movements.NAMES)
          .flatMap(Set::stream)
          .collect(Collectors.toUnmodifiableSet());

  private final StaticGraph graph;
  private final Style style;
  private final Values values;
  private final List<Step> steps = new ArrayList<>();
  private final List<Node> free = new ArrayList<>();

  private Lowering(StaticGraph graph, Style style) {
    this.graph = graph;
    this.style = style;
    this.values = new Values(graph, style);
  }

  /**
   * Lowers a model whose input shapes are fixed and whose constants are folded.
   *
   * @throws io.lathe.error.UnsupportedModelException naming the first node that cannot run
   */
  public static Schedule lower(OnnxModel model, Style style) {
    return lower(model, style, Fp8Scope.LARGE);
  }

  public static Schedule lower(OnnxModel model, Style style, Fp8Scope fp8) {
    model.graph().nodes().forEach(Lowering::requireKnown);
    return new Lowering(new StaticGraph(model, fp8), style).run();
  }

  /** Returns why the GPU cannot run a node, by the name of each node that it cannot. */
  public static Map<String, String> refusals(OnnxModel model) {
    Map<String, String> refusals = new LinkedHashMap<>();
    for (Node node : model.graph().nodes()) {
      try {
        requireKnown(node);
        lower(alone(model, node), Style.PLAIN);
      } catch (UnsupportedModelException e) {
        refusals.put(node.name(), String.valueOf(e.getMessage()));
      }
    }
    return refusals;
  }

  /** Returns the operators that can be lowered; one of Lathe's own has its domain in front. */
  public static SortedSet<String> operators() {
    return new TreeSet<>(OPERATORS);
  }

  private static void requireKnown(Node node) {
    if (!OPERATORS.contains(StaticGraph.operator(node)) && !CustomOperator.isDeclared(node)) {
      throw StaticGraph.unsupported(node, "it has no kernel for this operator");
    }
  }

  /** Returns the model that consists of one node, whose results are all needed. */
  private static OnnxModel alone(OnnxModel model, Node node) {
    Graph graph = model.graph();
    List<String> inputs = new ArrayList<>();
    Map<String, Tensor> constants = new HashMap<>();
    Map<String, TensorType> types = new HashMap<>();
    for (String value :
        node.inputs().stream().filter(name -> !name.isEmpty()).distinct().toList()) {
      graph
          .constant(value)
          .ifPresentOrElse(tensor -> constants.put(value, tensor), () -> inputs.add(value));
    }
    List<String> outputs = node.outputs().stream().filter(name -> !name.isEmpty()).toList();
    Stream.concat(inputs.stream(), outputs.stream())
        .forEach(value -> graph.type(value).ifPresent(type -> types.put(value, type)));
    return model.withGraph(
        new Graph(graph.name(), inputs, outputs, List.of(node), constants, types, Map.of()));
  }

  private Schedule run() {
    SequencedMap<String, View> inputs = new LinkedHashMap<>();
    graph.graph().inputs().forEach(name -> inputs.put(name, values.edge(name, true)));
    inputs.forEach(values::define);
    Fusion.groups(graph, style.fuses()).forEach(this::lower);
    SequencedMap<String, View> outputs = new LinkedHashMap<>();
    graph.graph().outputs().forEach(name -> outputs.put(name, values.edge(name, false)));
    outputs.forEach(
        (name, edge) -> {
          if (!values.view(name).equals(edge)) {
            emit(List.of(new Elementwise(Formula.of(values.view(name)), edge)), List.of());
          }
        });
    return new Schedule(inputs, outputs, steps, free);
  }

  private void lower(Fusion.Group group) {
    Node anchor = group.anchor;
    if (anchor == null) {
      emit(List.of(chain(group)), group.nodes());
    } else if (Movements.covers(graph, anchor)) {
      emit(new Movements(graph, values).lower(anchor), group.nodes());
    } else {
      emit(Anchors.lower(new Site(graph, values, style, group, anchor)), group.nodes());
    }
  }

  /** A chain by itself writes in the order in which it reads. */
  private Operation chain(Fusion.Group group) {
    String result = group.last().output();
    Shape shape = graph.shape(result);
    Formula formula = new FormulaBuilder(graph, values, shape).build(group.epilogue, result);
    return new Elementwise(formula, values.allocate(result, formula.denseLayout(shape)));
  }

  private void emit(List<Operation> operations, List<Node> nodes) {
    List<Operation> needed =
        operations.stream().filter(operation -> operation.output().shape().size() > 0).toList();
    needed.forEach(operation -> steps.add(new Step(operation, nodes)));
    if (needed.isEmpty()) {
      free.addAll(nodes);
    }
  }
}
