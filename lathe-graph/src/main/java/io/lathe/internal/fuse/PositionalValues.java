package io.lathe.internal.fuse;

import io.lathe.internal.element.ConstantRanges;
import io.lathe.internal.element.Indexing;
import io.lathe.internal.element.RangeAnalysis;
import io.lathe.internal.element.SizedGraph;
import io.lathe.internal.element.TensorElement;
import io.lathe.internal.element.ValueRange;
import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Optional;
import java.util.function.DoublePredicate;
import java.util.stream.LongStream;

/**
 * Reads the tensors that are made from positions and sizes alone, such as masks and indices. With
 * fixed sizes they are constants; with open ones, each element is a formula of its position.
 */
final class PositionalValues extends SizedGraph {
  private final GraphEditor graph;

  PositionalValues(GraphEditor graph) {
    this.graph = graph;
  }

  /** Returns the number that a value has everywhere, if a double holds it. */
  Optional<Double> uniform(String value) {
    return graph.sizes(value).flatMap(dims -> number(value, Positions.fromStart(dims)));
  }

  Optional<Size> integer(String value, List<Size> position) {
    return Optional.ofNullable(at(value, position).exact());
  }

  /** Whether a value's matrices pass one test up to their diagonals, and another above them. */
  boolean isTriangle(String value, DoublePredicate lower, DoublePredicate upper) {
    Dims dims = graph.sizes(value).orElseThrow();
    Dims stack = new Dims(Positions.fromStart(Shapes.stack(dims)));
    Size near = Positions.anyCount(dims.rank());
    Size gap = Positions.anyCount(dims.rank() + 1).plus(1);
    return passes(value, Shapes.matrices(stack, near, near), lower)
        && passes(value, Shapes.matrices(stack, near.plus(gap), near), lower)
        && passes(value, Shapes.matrices(stack, near, near.plus(gap)), upper);
  }

  static boolean isTriangle(Tensor mask, DoublePredicate lower, DoublePredicate upper) {
    long rows = mask.shape().dim(-2);
    long columns = mask.shape().dim(-1);
    return LongStream.range(0, mask.shape().size())
        .allMatch(i -> (i % columns > i / columns % rows ? upper : lower).test(mask.getDouble(i)));
  }

  private boolean passes(String value, Dims position, DoublePredicate test) {
    return number(value, position.sizes()).filter(test::test).isPresent();
  }

  /** The two zeros are two numbers. */
  private Optional<Double> number(String value, List<Size> position) {
    ValueRange range = at(value, position);
    boolean isHeld = range.exact() == null || range.peak() <= Integer.MAX_VALUE;
    return Optional.of(range.low())
        .filter(low -> range.isNumber() && low.equals(range.high()) && isHeld);
  }

  private ValueRange at(String value, List<Size> position) {
    return hasDims(value)
        ? new RangeAnalysis(this, new Indexing(this), new ConstantRanges())
            .of(new TensorElement(value, position))
        : ValueRange.ANY;
  }

  @Override
  public int opset() {
    return graph.opset();
  }

  @Override
  public Optional<Node> producer(String value) {
    return graph.producer(value);
  }

  @Override
  public Optional<Tensor> constant(String value) {
    return graph.constant(value);
  }

  @Override
  public Optional<List<Size>> integers(String value) {
    return graph.integers(value);
  }

  @Override
  public DataType type(String value) {
    return graph.type(value).orElseThrow().dataType();
  }

  /** An empty tensor has no element to ask about. */
  @Override
  protected Optional<List<Size>> sizes(String value) {
    return graph.sizes(value).filter(dims -> !dims.isEmpty()).map(Dims::sizes);
  }
}
