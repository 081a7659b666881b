package io.lathe.internal.element;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Follows an element backwards through the operators that only move elements. */
public final class Indexing {
  private final SizedGraph flow;

  /** The symbolic indices that are in use, each with the size that it stays below. */
  private final Map<Size, Size> extents = new LinkedHashMap<>();

  public Indexing(SizedGraph flow) {
    this.flow = flow;
  }

  /** Returns any index below {@code extent}. A symbol is at least 1, and an index at least 0. */
  public Size anyIndex(String name, Size extent) {
    return extent.is(1)
        ? Size.ZERO
        : below(Size.symbol("#" + name + "<" + extent).minus(1), extent);
  }

  /** Notes that an index stays below {@code extent}, and returns it. */
  public Size below(Size index, Size extent) {
    extents.put(index, extent);
    return index;
  }

  /** Returns the element of an operand that broadcasts to the given one's value. */
  public Optional<TensorElement> broadcast(TensorElement result, String operand) {
    List<Size> from = flow.dims(operand);
    List<Size> to = flow.dims(result.value());
    List<Size> coordinates = new ArrayList<>();
    for (int back = from.size(); back > 0; back--) {
      Size dim = from.get(from.size() - back);
      if (!dim.is(1) && (back > to.size() || !dim.equals(to.get(to.size() - back)))) {
        return Optional.empty();
      }
      coordinates.add(dim.is(1) ? Size.ZERO : result.at(-back));
    }
    return Optional.of(new TensorElement(operand, coordinates));
  }

  /** Returns the element of an operand that the given one is a copy of. */
  public Optional<TensorElement> source(TensorElement result) {
    Node node = flow.producer(result.value()).filter(flow::hasDims).orElse(null);
    if (node == null || !node.domain().isEmpty()) {
      return Optional.empty();
    }
    if (SizedGraph.RESHAPES.contains(node.op())) {
      return Optional.of(reshaped(result, node.input(0)));
    }
    return switch (node.op()) {
      case "Expand", "Tile" -> broadcast(result, node.input(0));
      case "Transpose" -> {
        List<Integer> order = flow.permutation(node);
        yield Optional.of(moved(node, axis -> result.at(order.indexOf(axis))));
      }
      case "Slice" ->
          flow.starts(node).map(starts -> moved(node, a -> result.at(a).plus(starts.get(a))));
      case "Split" -> {
        int axis = flow.axis(node, 0);
        Size start =
            node.outputs().stream()
                .takeWhile(part -> !part.equals(result.value()))
                .map(part -> flow.dims(part).get(axis))
                .reduce(Size.ZERO, Size::plus);
        yield Optional.of(result.in(node.input(0), axis, result.at(axis).plus(start)));
      }
      case "Concat" -> part(node, result);
      default -> Optional.empty();
    };
  }

  private TensorElement moved(Node node, IntFunction<Size> coordinate) {
    String source = node.input(0);
    return new TensorElement(
        source, IntStream.range(0, flow.rank(source)).mapToObj(coordinate).toList());
  }

  private Optional<TensorElement> part(Node concat, TensorElement result) {
    int axis = flow.axis(concat, 0);
    Size coordinate = result.at(axis);
    for (String part : concat.inputs()) {
      Size size = flow.dims(part).get(axis);
      if (size.isAtLeast(coordinate.plus(1)) || Objects.equals(size, extents.get(coordinate))) {
        return Optional.of(result.in(part, axis, coordinate));
      }
      if (!coordinate.isAtLeast(size)) {
        break;
      }
      coordinate = coordinate.minus(size);
    }
    return Optional.empty();
  }

  /** Matches axes from the last, and flattens only those that the reshape merges or splits. */
  private TensorElement reshaped(TensorElement result, String source) {
    List<Size> to = flow.dims(result.value());
    List<Size> coordinates = new ArrayList<>();
    int next = to.size();
    Size flat = Size.ZERO;
    Size span = Size.ONE;
    for (Size dim : flow.dims(source).reversed()) {
      while (span.exactQuotient(dim).isEmpty() && next > 0) {
        next--;
        flat = flat.plus(result.at(next).times(span));
        span = span.times(to.get(next));
      }
      Size coordinate = span.equals(dim) ? flat : remainder(flat, dim);
      coordinates.addFirst(coordinate);
      flat = flat.minus(coordinate).floorDiv(dim);
      span = span.floorDiv(dim);
    }
    return new TensorElement(source, coordinates);
  }

  private Size remainder(Size flat, Size divisor) {
    return extents.keySet().stream()
        .filter(index -> Objects.equals(divisor, extents.get(index)))
        .filter(index -> flat.minus(index).exactQuotient(divisor).isPresent())
        .findFirst()
        .orElseGet(() -> flat.minus(flat.floorDiv(divisor).times(divisor)));
  }
}
