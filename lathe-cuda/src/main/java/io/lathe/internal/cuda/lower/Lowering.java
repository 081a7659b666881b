package io.lathe.internal.cuda.lower;

import io.lathe.internal.cuda.lower.Operation.Elementwise;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import java.util.SortedSet;
import java.util.TreeSet;

/** Chooses precision, layout and fusion for a graph of fixed shapes. It needs no GPU. */
public final class Lowering {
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
    SortedSet<String> known = operators();
    for (Node node : model.graph().nodes()) {
      if (!node.domain().isEmpty() || !known.contains(node.op())) {
        throw StaticGraph.unsupported(node, "it has no kernel for this operator");
      }
    }
    return new Lowering(new StaticGraph(model), style).run();
  }

  /** Returns the standard operators that can be lowered. */
  public static SortedSet<String> operators() {
    SortedSet<String> all = new TreeSet<>(ElementwiseOps.names());
    all.addAll(Anchors.NAMES);
    all.addAll(Movements.NAMES);
    return all;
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
      emit(List.of(new Anchors(graph, values, style, group, anchor).lower()), group.nodes());
    }
  }

  /** A chain by itself writes in the order in which it reads. */
  private Operation chain(Fusion.Group group) {
    String result = group.last().output();
    Shape shape = graph.shape(result);
    Formula formula = new FormulaBuilder(graph, values, shape).build(group.epilogue, result);
    Layout layout =
        formula
            .mainLoad()
            .map(view -> Layout.dense(shape, view.layout().order()))
            .orElseGet(() -> Layout.rowMajor(shape));
    return new Elementwise(formula, values.allocate(result, layout));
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
