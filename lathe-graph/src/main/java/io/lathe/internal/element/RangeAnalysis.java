package io.lathe.internal.element;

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
import java.util.Objects;
import java.util.Optional;
import java.util.function.DoubleUnaryOperator;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Works out what an element holds in every call, from the positions, sizes and constants that it is
 * made of. The arithmetic is the reference's, rounding included. An instance serves a graph that
 * does not change.
 */
public class RangeAnalysis {
  /** Far more than the arithmetic of any mask takes. */
  private static final int MAX_DEPTH = 100;

  private static final Map<String, DoubleUnaryOperator> FUNCTIONS =
      Map.of("Log", Math::log, "Exp", Math::exp, "Abs", Math::abs);

  private final SizedGraph flow;
  private final Indexing indexing;
  private final ConstantRanges constants;

  private final Map<TensorElement, ValueRange> known = new HashMap<>();
  private int depth;

  public RangeAnalysis(SizedGraph flow, Indexing indexing, ConstantRanges constants) {
    this.flow = flow;
    this.indexing = indexing;
    this.constants = constants;
  }

  /** Returns what is known of an input's element, or of one that no rule here covers. */
  protected ValueRange assumed(TensorElement element) {
    return ValueRange.ANY;
  }

  public ValueRange of(TensorElement element) {
    ValueRange result = known.get(element);
    if (result == null) {
      depth++;
      try {
        result = depth > MAX_DEPTH ? assumed(element) : compute(element);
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
  public ValueRange of(String operand, TensorElement result) {
    return indexing.broadcast(result, operand).map(this::of).orElse(ValueRange.ANY);
  }

  private ValueRange compute(TensorElement element) {
    String value = element.value();
    Optional<Tensor> constant = flow.constant(value);
    if (constant.isPresent()) {
      return constants.at(constant.get(), element);
    }
    Node node = flow.producer(value).filter(flow::hasDims).orElse(null);
    if (node == null) {
      return assumed(element);
    }
    if (SizedGraph.ELEMENTWISE.contains(SizedGraph.operator(node))) {
      return elementwise(node, element);
    }
    return indexing
        .source(element)
        .map(this::of)
        .or(() -> generated(node, element))
        .orElseGet(() -> assumed(element));
  }

  private Optional<ValueRange> generated(Node node, TensorElement element) {
    if (SizesNodes.is(node)) {
      List<Size> sizes = SizesNodes.values(node);
      Size index = element.coordinates().isEmpty() ? Size.ZERO : element.at(0);
      return Optional.of(index)
          .filter(each -> each.isFixed() && each.value() >= 0 && each.value() < sizes.size())
          .map(each -> ValueRange.of(sizes.get((int) each.value())));
    }
    return Optional.ofNullable(
        switch (SizedGraph.operator(node)) {
          case "Range" ->
              flow.type(node.output()).isFloat()
                  ? null
                  : plus(
                      scalar(node.input(0)),
                      times(scalar(node.input(2)), ValueRange.of(element.at(0))));
          case "ConstantOfShape" ->
              node.attribute("value", Attribute.Dense.class)
                  .map(fill -> ConstantRanges.element(fill.value(), 0))
                  .orElse(ValueRange.of(0.0));
          case "Concat" -> anyPart(node, element);
          case "Trilu" -> triangle(node, element);
          default -> null;
        });
  }

  private ValueRange scalar(String value) {
    return of(new TensorElement(value, Collections.nCopies(flow.rank(value), Size.ZERO)));
  }

  /** The coordinates do not show which part of a Concat an element is in. */
  private ValueRange anyPart(Node concat, TensorElement element) {
    int axis = flow.axis(concat, 0);
    if (concat.inputs().size() == 2 && flow.dims(concat.input(0)).get(axis).is(1)) {
      // For a diff, the formula of the second part also gives the one element before it.
      Size first = of(element.in(concat.input(0), axis, Size.ZERO)).exact();
      if (first != null
          && Objects.equals(first, of(element.in(concat.input(1), axis, Size.of(-1))).exact())) {
        return of(element.in(concat.input(1), axis, element.at(axis).minus(1)));
      }
    }
    List<ValueRange> parts = new ArrayList<>();
    Size coordinate = element.at(axis);
    for (String part : concat.inputs()) {
      Size size = flow.dims(part).get(axis);
      if (!coordinate.isAtLeast(size) && !Size.of(-1).isAtLeast(coordinate)) {
        parts.add(of(element.in(part, axis, coordinate)));
      }
      coordinate = coordinate.minus(size);
    }
    return parts.stream().reduce(ValueRange::union).orElse(ValueRange.ANY);
  }

  private ValueRange triangle(Node node, TensorElement element) {
    ValueRange diagonal = node.hasInput(1) ? scalar(node.input(1)) : ValueRange.of(Size.ZERO);
    ValueRange offset = ValueRange.of(element.at(-1).minus(element.at(-2)));
    ValueRange cleared =
        node.intAttribute("upper", 1) != 0 ? offset.isLess(diagonal) : diagonal.isLess(offset);
    return choice(cleared, () -> ValueRange.of(0.0), () -> of(node.input(0), element));
  }

  private ValueRange elementwise(Node node, TensorElement element) {
    IntFunction<ValueRange> operand = i -> of(node.input(i), element);
    if (node.is("Where")) {
      return choice(operand.apply(0), () -> operand.apply(1), () -> operand.apply(2));
    }
    if (flow.type(element.value()).isFloat() && operand.apply(0).equals(ValueRange.ANY)) {
      return ValueRange.ANY;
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
      case "Div" -> quotient(a, b, element);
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
        yield all.stream().allMatch(ValueRange::isModerate) ? assumed(element) : ValueRange.ANY;
      }
    };
  }

  private ValueRange quotient(ValueRange a, ValueRange b, TensorElement element) {
    if (!flow.type(element.value()).isFloat()) {
      return ValueRange.ANY;
    }
    if (b.low() > 0 || b.high() < 0) {
      return a.combine(b, (x, y) -> x / y);
    }
    return a.isModerate() && b.isModerate() && !b.is(0) ? assumed(element) : ValueRange.ANY;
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
