package io.lathe.internal.pack;

import io.lathe.internal.element.ConstantRanges;
import io.lathe.internal.element.RangeAnalysis;
import io.lathe.internal.element.SizedGraph;
import io.lathe.internal.element.TensorElement;
import io.lathe.internal.element.ValueRange;
import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What elements hold in the calls in which the mask is as assumed at a few symbolic positions of
 * one sequence.
 */
final class MaskedRanges extends RangeAnalysis {
  /** What a model computes from its data is taken to be finite, and no larger than this. */
  static final double LARGEST_ACTIVATION = 1e12;

  /** The exponential of a difference below minus this is zero in float32. */
  static final double UNDERFLOW = 104;

  private final MaskedGraph graph;
  private final OpenGraph flow;

  /** Whether the token is real, for the positions about which something is assumed. */
  private final Map<Size, Boolean> real;

  MaskedRanges(MaskedGraph graph, ConstantRanges constants, Map<Size, Boolean> real) {
    super(graph.flow(), graph.indexing(), constants);
    this.graph = graph;
    this.flow = graph.flow();
    this.real = real;
  }

  @Override
  protected ValueRange assumed(TensorElement element) {
    if (element.value().equals(graph.mask().input())) {
      Boolean isReal = element.at(0).equals(graph.sequence()) ? real.get(element.at(1)) : null;
      return isReal == null ? ValueRange.FLAG : ValueRange.of(Size.of(graph.mask().mark(isReal)));
    }
    Node node = flow.producer(element.value()).filter(flow::hasDims).orElse(null);
    if (node == null) {
      return opaque(element.value());
    }
    return switch (SizedGraph.operator(node)) {
      case "Gather", "GatherElements", "GatherND" -> gathered(node, element);
      case "Softmax" -> softmax(node, element);
      default -> opaque(element.value());
    };
  }

  private ValueRange opaque(String value) {
    return flow.type(value).isFloat() ? graph.bound(value) : ValueRange.ANY;
  }

  private ValueRange gathered(Node node, TensorElement element) {
    List<Size> dims = flow.dims(node.input(0));
    String indices = node.input(1);
    List<Size> at = element.coordinates();
    List<Size> source = new ArrayList<>();
    if (node.is("GatherND")) {
      Size count = flow.dims(indices).getLast();
      if (node.intAttribute("batch_dims", 0) != 0 || !count.isFixed()) {
        return opaque(element.value());
      }
      int outer = flow.rank(indices) - 1;
      for (int axis = 0; axis < count.value(); axis++) {
        List<Size> place = new ArrayList<>(at.subList(0, outer));
        place.add(Size.of(axis));
        source.add(index(new TensorElement(indices, place), dims.get(axis)));
      }
      source.addAll(at.subList(outer, at.size()));
    } else {
      int axis = flow.axis(node, 0);
      int end = axis + (node.is("Gather") ? flow.rank(indices) : 1);
      source.addAll(at.subList(0, axis));
      source.add(
          index(
              new TensorElement(indices, node.is("Gather") ? at.subList(axis, end) : at),
              dims.get(axis)));
      source.addAll(at.subList(end, at.size()));
    }
    return of(new TensorElement(node.input(0), source));
  }

  private Size index(TensorElement index, Size extent) {
    Size exact = of(index).exact();
    return exact != null && exact.isAtLeast(Size.ZERO)
        ? exact
        : graph.indexing().anyIndex(index.toString(), extent);
  }

  /** A softmax along the length gives padding no weight if its scores are far enough below. */
  private ValueRange softmax(Node node, TensorElement element) {
    int axis = flow.axis(node, -1);
    boolean hidden =
        flow.axes(node).equals(Optional.of(List.of(axis)))
            && flow.dims(node.input(0)).get(axis).equals(graph.tokens().length())
            && Boolean.FALSE.equals(real.get(element.at(axis)))
            && graph
                .assuming(Map.of(graph.otherPosition(), true))
                .of(element.in(node.input(0), axis, graph.otherPosition()))
                .isLess(of(node.input(0), element).combine(ValueRange.of(UNDERFLOW), Double::sum))
                .is(0);
    return hidden ? ValueRange.of(0.0) : ValueRange.FLAG;
  }
}
