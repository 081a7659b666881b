package io.lathe.internal.pack;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.SizesNodes;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.DoubleUnaryOperator;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Works out what an element holds, in every call in which the mask is as assumed at a few symbolic
 * positions of one sequence. The arithmetic is the reference's, rounding included.
 */
final class RangeAnalysis {
  /** Far more than the arithmetic of any mask takes. */
  private static final int MAX_DEPTH = 100;

  private static final Map<String, DoubleUnaryOperator> FUNCTIONS =
      Map.of("Log", Math::log, "Exp", Math::exp, "Abs", Math::abs);

  private final MaskedGraph graph;
  private final SizedGraph flow;
  private final Indexing indexing;

  /** Whether the token is real, for the positions about which something is assumed. */
  private final Map<Size, Boolean> real;

  private final Map<TensorElement, ValueRange> known = new HashMap<>();
  private int depth;

  RangeAnalysis(MaskedGraph graph, Map<Size, Boolean> real) {
    this.graph = graph;
    this.flow = graph.flow();
    this.indexing = graph.indexing();
    this.real = real;
  }

  ValueRange of(TensorElement element) {
    ValueRange result = known.get(element);
    if (result == null) {
      depth++;
      try {
        result = depth > MAX_DEPTH ? opaque(element.value()) : compute(element);
      } catch (ArithmeticException tooLarge) {
        result = ValueRange.ANY;
      }
      depth--;
      result = result.as(flow.type(element.value()));
      known.put(element, result);
    }
    return result;
  }

  /** Returns what an operand holds where it broadcasts to an element. */
  ValueRange of(String operand, TensorElement result) {
    return indexing.broadcast(result, operand).map(this::of).orElse(ValueRange.ANY);
  }

  private ValueRange compute(TensorElement element) {
    String value = element.value();
    Optional<Tensor> constant = flow.constant(value);
    if (constant.isPresent()) {
      return graph.constants().at(constant.get(), element);
    }
    if (value.equals(graph.mask().input())) {
      Boolean isReal = element.at(0).equals(graph.sequence()) ? real.get(element.at(1)) : null;
      return isReal == null ? ValueRange.FLAG : ValueRange.of(Size.of(graph.mask().mark(isReal)));
    }
    Node node = flow.producer(value).filter(flow::hasDims).orElse(null);
    if (node == null) {
      return opaque(value);
    }
    if (SizedGraph.ELEMENTWISE.contains(SizedGraph.operator(node))) {
      return elementwise(node, element);
    }
    return indexing
        .source(element)
        .map(this::of)
        .or(() -> generated(node, element))
        .orElseGet(() -> opaque(value));
  }

  private ValueRange opaque(String value) {
    return flow.type(value).isFloat() ? graph.bound(value) : ValueRange.ACTIVATION;
  }

  private Optional<ValueRange> generated(Node node, TensorElement element) {
    if (SizesNodes.is(node)) {
      Size index = element.coordinates().isEmpty() ? Size.ZERO : element.at(0);
      return Optional.of(index)
          .filter(Size::isFixed)
          .map(each -> ValueRange.of(SizesNodes.values(node).get((int) each.value())));
    }
    return Optional.ofNullable(
        switch (SizedGraph.operator(node)) {
          case "Range" ->
              plus(
                  scalar(node.input(0)),
                  times(scalar(node.input(2)), ValueRange.of(element.at(0))));
          case "ConstantOfShape" ->
              ValueRange.of(
                  node.attribute("value", Attribute.Dense.class)
                      .map(fill -> fill.value().getDouble(0))
                      .orElse(0.0));
          case "Gather", "GatherElements", "GatherND" -> gathered(node, element);
          case "Trilu" -> triangle(node, element);
          case "Softmax" -> softmax(node, element);
          default -> null;
        });
  }

  private ValueRange scalar(String value) {
    return of(new TensorElement(value, Collections.nCopies(flow.rank(value), Size.ZERO)));
  }

  private @Nullable ValueRange gathered(Node node, TensorElement element) {
    List<Size> dims = flow.dims(node.input(0));
    String indices = node.input(1);
    List<Size> at = element.coordinates();
    List<Size> source = new ArrayList<>();
    if (node.is("GatherND")) {
      Size count = flow.dims(indices).getLast();
      if (node.intAttribute("batch_dims", 0) != 0 || !count.isFixed()) {
        return null;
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
        : indexing.anyIndex(index.toString(), extent);
  }

  private ValueRange triangle(Node node, TensorElement element) {
    ValueRange diagonal = node.hasInput(1) ? scalar(node.input(1)) : ValueRange.of(Size.ZERO);
    ValueRange offset = ValueRange.of(element.at(-1).minus(element.at(-2)));
    ValueRange cleared =
        node.intAttribute("upper", 1) != 0 ? offset.isLess(diagonal) : diagonal.isLess(offset);
    return choice(cleared, () -> ValueRange.of(0.0), () -> of(node.input(0), element));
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
                .isLess(plus(of(node.input(0), element), ValueRange.of(ValueRange.UNDERFLOW)))
                .is(0);
    return hidden ? ValueRange.of(0.0) : ValueRange.FLAG;
  }

  private ValueRange elementwise(Node node, TensorElement element) {
    IntFunction<ValueRange> operand = i -> of(node.input(i), element);
    if (node.is("Where")) {
      return choice(operand.apply(0), () -> operand.apply(1), () -> operand.apply(2));
    }
    List<ValueRange> all =
        IntStream.range(0, node.inputs().size()).filter(node::hasInput).mapToObj(operand).toList();
    ValueRange a = all.getFirst();
    ValueRange b = all.getLast();
    return switch (SizedGraph.operator(node)) {
      case "Cast" -> a;
      case "Add", "Sum" -> all.stream().reduce(RangeAnalysis::plus).orElseThrow();
      case "Sub" -> a.combine(b, (x, y) -> x - y, Size::minus);
      case "Neg" -> times(a, ValueRange.of(Size.of(-1)));
      case "Mul" -> times(a, b);
      case "Div" -> quotient(a, b, element.value());
      case "Max", "Or" ->
          all.stream().reduce((x, y) -> x.combine(y, Math::max, Size::max)).orElseThrow();
      case "Min", "And" ->
          all.stream().reduce((x, y) -> x.combine(y, Math::min, Size::min)).orElseThrow();
      case "Not" -> a.not();
      case "Equal" -> a.isEqual(b);
      case "Xor" -> a.isEqual(b).not();
      case "Less" -> a.isLess(b);
      case "Greater" -> b.isLess(a);
      case "LessOrEqual" -> Double.isNaN(a.peak() + b.peak()) ? ValueRange.FLAG : b.isLess(a).not();
      case "GreaterOrEqual" ->
          Double.isNaN(a.peak() + b.peak()) ? ValueRange.FLAG : a.isLess(b).not();
      default -> {
        DoubleUnaryOperator function = FUNCTIONS.get(node.op());
        if (function != null && a.isNumber()) {
          yield ValueRange.of(function.applyAsDouble(a.low()));
        }
        yield all.stream().allMatch(ValueRange::isModerate)
            ? opaque(element.value())
            : ValueRange.ANY;
      }
    };
  }

  private ValueRange quotient(ValueRange a, ValueRange b, String value) {
    if (!flow.type(value).isFloat()) {
      return ValueRange.ACTIVATION;
    }
    if (b.low() > 0 || b.high() < 0) {
      return a.combine(b, (x, y) -> x / y);
    }
    return a.isModerate() && b.isModerate() && !b.is(0) ? opaque(value) : ValueRange.ANY;
  }

  private static ValueRange choice(
      ValueRange condition, Supplier<ValueRange> then, Supplier<ValueRange> otherwise) {
    if (condition.isNumber()) {
      return (condition.is(0) ? otherwise : then).get();
    }
    return then.get().union(otherwise.get());
  }

  private static ValueRange plus(ValueRange a, ValueRange b) {
    return a.combine(b, Double::sum, Size::plus);
  }

  private static ValueRange times(ValueRange a, ValueRange b) {
    return a.combine(b, (x, y) -> x * y, Size::times);
  }
}
