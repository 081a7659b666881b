package io.lathe.internal.kernel.lower;

import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.graph.Node;
import io.lathe.tensor.Shape;
import java.util.function.UnaryOperator;

/** An anchor in the course of being lowered, with the nodes that are fused before and after it. */
final class Site {
  final StaticGraph graph;
  final Node node;
  final Shape inShape;
  final Shape outShape;
  final ElementType storage;

  /** Takes what the operator itself does after its sum, such as adding a bias. */
  final FormulaBuilder epilogue;

  private final Values values;
  private final Fusion.Group group;

  Site(StaticGraph graph, Values values, Style style, Fusion.Group group, Node node) {
    this.graph = graph;
    this.values = values;
    this.group = group;
    this.node = node;
    this.inShape = graph.shape(node.input(0));
    this.outShape = graph.shape(node.output());
    this.storage =
        switch (style) {
          case FP8 -> EightBits.multiplies(graph, node) ? ElementType.F8 : ElementType.F16;
          case MIXED ->
              graph.type(node.input(0)) == ElementType.F16 ? ElementType.F16 : ElementType.F32;
          default -> style.storage();
        };
    this.epilogue = new FormulaBuilder(graph, values, outShape);
  }

  static View channelsLast(View view) {
    return view.permute(Layout.axisLast(view.shape().rank(), 1));
  }

  /** Returns the first operand, through the prologue. */
  Formula input() {
    return new FormulaBuilder(graph, values, inShape).build(group.prologue, node.input(0));
  }

  View operand(int index) {
    return values.view(node.input(index));
  }

  /** Completes the epilogue, given the term for the anchor's own value. */
  Formula finish(int own, UnaryOperator<View> arrange) {
    epilogue.define(node.output(), own);
    return epilogue.build(group.epilogue, group.last().output()).mapViews(arrange);
  }

  /** Completes the epilogue of an anchor whose value is its kernel's result. */
  Formula finish(UnaryOperator<View> arrange) {
    return finish(epilogue.result(), arrange);
  }

  View output(Layout preferred) {
    return values.allocate(group.last().output(), preferred);
  }

  /** Returns the output as this style keeps images, with the channel as its last axis. */
  View imageOutput() {
    return channelsLast(output(values.imageLayout(outShape)));
  }

  UnsupportedModelException unsupported(String reason) {
    return StaticGraph.unsupported(node, reason);
  }
}
