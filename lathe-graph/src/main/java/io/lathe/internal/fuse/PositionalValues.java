package io.lathe.internal.fuse;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.Floats;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Integers;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.DoublePredicate;
import java.util.stream.LongStream;

/**
 * Reads the tensors that are made from positions and sizes alone, such as masks and indices. With
 * fixed sizes they are constants; with open ones, each element is a formula of its position.
 */
final class PositionalValues {
  private final GraphEditor graph;

  /** Bounds the work for one question, and the depth of recursion. */
  private int stepsLeft = 400;

  PositionalValues(GraphEditor graph) {
    this.graph = graph;
  }

  /** Returns the element that a value has everywhere, if it is one number. */
  Optional<Element> uniform(String value) {
    return graph
        .sizes(value)
        .flatMap(dims -> ask(value, Positions.fromStart(dims)))
        .filter(element -> element.number().isPresent());
  }

  Optional<Size> integer(String value, List<Size> position) {
    return ask(value, position)
        .map(element -> element instanceof Element.Whole(Size size) ? size : null);
  }

  /** Whether a value's matrices pass one test up to their diagonals, and another above them. */
  boolean isTriangle(String value, DoublePredicate lower, DoublePredicate upper) {
    Dims dims = graph.sizes(value).orElseThrow();
    Dims stack = new Dims(Positions.fromStart(Shapes.stack(dims)));
    Size near = Positions.anyCount(dims.rank());
    Size far = near.plus(Positions.anyCount(dims.rank() + 1));
    return passes(value, Shapes.matrices(stack, far, near).sizes(), lower)
        && passes(value, Shapes.matrices(stack, near, far.plus(1)).sizes(), upper);
  }

  static boolean isTriangle(Tensor mask, DoublePredicate lower, DoublePredicate upper) {
    long rows = mask.shape().dim(-2);
    long columns = mask.shape().dim(-1);
    return LongStream.range(0, mask.shape().size())
        .allMatch(i -> (i % columns > i / columns % rows ? upper : lower).test(mask.getDouble(i)));
  }

  private boolean passes(String value, List<Size> position, DoublePredicate test) {
    return ask(value, position).flatMap(Element::number).filter(test::test).isPresent();
  }

  private Optional<Element> ask(String value, List<Size> position) {
    try {
      return at(value, position);
    } catch (ArithmeticException overflow) {
      return Optional.empty();
    }
  }

  private Optional<Element> at(String value, List<Size> position) {
    DataType type = graph.type(value).map(known -> known.dataType()).orElse(DataType.STRING);
    if (stepsLeft-- <= 0 || !(Floats.isFoldable(type) || Integers.isFoldable(type))) {
      return Optional.empty();
    }
    Tensor constant = graph.constant(value).orElse(null);
    if (constant != null) {
      return constant.shape().size() == 0 ? Optional.empty() : inConstant(constant, position);
    }
    List<Size> sizes = graph.integers(value).orElse(null);
    if (sizes != null) {
      Size index = Positions.flat(position, graph.sizes(value).orElseThrow());
      return index.isFixed() && index.value() >= 0 && index.value() < sizes.size()
          ? Optional.of(new Element.Whole(sizes.get((int) index.value())))
          : Optional.empty();
    }
    return graph
        .producer(value)
        .filter(node -> node.domain().isEmpty() && hasSizes(node))
        .flatMap(node -> computed(node, position, type));
  }

  private boolean hasSizes(Node node) {
    return graph.sizes(node.output()).filter(dims -> !dims.isEmpty()).isPresent()
        && node.inputs().stream().allMatch(v -> v.isEmpty() || graph.sizes(v).isPresent());
  }

  /** Models keep a count, a row of zeros or a triangle for their longest input, and slice it. */
  private static Optional<Element> inConstant(Tensor tensor, List<Size> position) {
    Shape shape = tensor.shape();
    Size index = Positions.flat(position, Dims.of(shape));
    Element first = Element.of(tensor, 0);
    if (PatternMatch.isUniform(tensor)) {
      return Optional.of(first);
    }
    if (index.isFixed()) {
      return Optional.of(index.value())
          .filter(at -> at >= 0 && at < shape.size())
          .map(at -> Element.of(tensor, at));
    }
    if (first instanceof Element.Whole(Size start)
        && LongStream.range(0, shape.size())
            .allMatch(i -> tensor.getLong(i) == start.value() + i)) {
      return Optional.of(new Element.Whole(start.plus(index)));
    }
    if (shape.rank() < 2
        || !isTriangle(tensor, x -> x == tensor.getDouble(0), x -> x == tensor.getDouble(1))
        || first.number().isEmpty()) {
      return Optional.empty();
    }
    Element row = new Element.Whole(position.get(shape.rank() - 2));
    return row.apply("Less", new Element.Whole(position.getLast()))
        .flatMap(Element::number)
        .map(above -> Element.of(tensor, above.longValue()));
  }

  private Optional<Element> computed(Node node, List<Size> position, DataType type) {
    return switch (node.op()) {
      case "Expand", "Identity" -> operand(node, 0, position);
      case "Cast" -> operand(node, 0, position).flatMap(element -> element.as(type));
      case "Not" -> operand(node, 0, position).flatMap(x -> x.apply("Equal", Element.of(false)));
      case "Where" ->
          choice(operand(node, 0, position)).flatMap(c -> operand(node, c ? 1 : 2, position));
      case "Add",
          "Sub",
          "Mul",
          "Min",
          "Max",
          "And",
          "Or",
          "Equal",
          "Less",
          "LessOrEqual",
          "Greater",
          "GreaterOrEqual" ->
          operand(node, 0, position)
              .filter(_ -> node.inputs().size() == 2)
              .flatMap(a -> operand(node, 1, position).flatMap(b -> a.apply(node.op(), b)))
              .flatMap(result -> result.as(type));
      case "Range" ->
          scalar(node, 0)
              .flatMap(start -> scalar(node, 2).map(position.getFirst()::times).map(start::plus))
              .map(Element.Whole::new);
      case "ConstantOfShape" ->
          node.attribute("value", Attribute.Dense.class)
              .map(fill -> Element.of(fill.value(), 0))
              .or(() -> Optional.of(new Element.Real(0)));
      case "Trilu" -> triangular(node, position, type);
      case "Concat" -> concatenated(node, position);
      default -> source(node, position).flatMap(moved -> at(node.input(0), moved));
    };
  }

  private Optional<Element> operand(Node node, int input, List<Size> position) {
    return at(node.input(input), Positions.broadcastFrom(position, sizes(node, input)));
  }

  private Dims sizes(Node node, int input) {
    return graph.sizes(node.input(input)).orElseThrow();
  }

  private Optional<Size> scalar(Node node, int input) {
    return graph.integers(node.input(input)).filter(all -> all.size() == 1).map(List::getFirst);
  }

  private static Optional<Boolean> choice(Optional<Element> condition) {
    return condition.flatMap(Element::number).map(number -> number != 0);
  }

  private Optional<Element> triangular(Node node, List<Size> position, DataType type) {
    Optional<Size> diagonal = node.hasInput(1) ? scalar(node, 1) : Optional.of(Size.ZERO);
    if (position.size() < 2) {
      return Optional.empty();
    }
    Element offset = new Element.Whole(position.getLast().minus(position.get(position.size() - 2)));
    String keeps = node.intAttribute("upper", 1) != 0 ? "GreaterOrEqual" : "LessOrEqual";
    return choice(diagonal.flatMap(k -> offset.apply(keeps, new Element.Whole(k))))
        .flatMap(kept -> kept ? at(node.input(0), position) : Element.of(false).as(type));
  }

  /** Where the position does not show which part it is in, all that it may be in must agree. */
  private Optional<Element> concatenated(Node node, List<Size> position) {
    int axis = Math.floorMod(node.intAttribute("axis", 0), position.size());
    List<Size> local = new ArrayList<>(position);
    if (node.inputs().size() == 2
        && sizes(node, 0).dim(axis).is(1)
        && continuesBack(node, position, axis)) {
      local.set(axis, position.get(axis).minus(1));
      return at(node.input(1), local);
    }
    List<Optional<Element>> candidates = new ArrayList<>();
    for (int input = 0; input < node.inputs().size(); input++) {
      Size length = sizes(node, input).dim(axis);
      if (!local.get(axis).isAtLeast(length) && !Size.of(-1).isAtLeast(local.get(axis))) {
        candidates.add(at(node.input(input), local));
      }
      local.set(axis, local.get(axis).minus(length));
    }
    return candidates.stream().distinct().count() == 1 ? candidates.getFirst() : Optional.empty();
  }

  /** Whether the formula of a second part also gives the one element before it, as for a diff. */
  private boolean continuesBack(Node concat, List<Size> position, int axis) {
    List<Size> local = new ArrayList<>(position);
    local.set(axis, Size.ZERO);
    Optional<Element> first = at(concat.input(0), local);
    local.set(axis, Size.of(-1));
    return first.isPresent() && first.equals(at(concat.input(1), local));
  }

  /** Returns where in its operand a node that only moves elements takes one from. */
  private Optional<List<Size>> source(Node node, List<Size> position) {
    if (PatternMatch.isReshape(node)) {
      Dims own = graph.sizes(node.output()).orElseThrow();
      return Optional.of(Positions.reshaped(position, own, sizes(node, 0)));
    }
    if (node.is("Slice")) {
      return sliced(node, position);
    }
    if (!node.is("Transpose")) {
      return Optional.empty();
    }
    List<Size> moved = new ArrayList<>(position.reversed());
    long[] order = node.intsAttribute("perm").orElse(new long[0]);
    for (int axis = 0; axis < order.length; axis++) {
      moved.set(Math.floorMod(order[axis], order.length), position.get(axis));
    }
    return Optional.of(moved);
  }

  /** The result is not empty, so a start that is not negative is not clamped either. */
  private Optional<List<Size>> sliced(Node node, List<Size> position) {
    List<Size> starts = node.hasInput(1) ? graph.integers(node.input(1)).orElse(null) : null;
    if (starts == null) {
      return Optional.empty();
    }
    List<Size> moved = new ArrayList<>(position);
    for (int i = 0; i < starts.size(); i++) {
      Size given = listed(node, 3, i, Size.of(i));
      if (!given.isFixed() || !listed(node, 4, i, Size.ONE).is(1)) {
        return Optional.empty();
      }
      int axis = Math.floorMod(given.value(), position.size());
      Size start = starts.get(i);
      if (Size.of(-1).isAtLeast(start)) {
        start = start.plus(sizes(node, 0).dim(axis));
      }
      if (!start.isAtLeast(Size.ZERO)) {
        return Optional.empty();
      }
      moved.set(axis, position.get(axis).plus(start));
    }
    return Optional.of(moved);
  }

  private Size listed(Node node, int input, int index, Size fallback) {
    return node.hasInput(input)
        ? graph.integers(node.input(input)).map(all -> all.get(index)).orElse(Positions.anyCount(0))
        : fallback;
  }
}
