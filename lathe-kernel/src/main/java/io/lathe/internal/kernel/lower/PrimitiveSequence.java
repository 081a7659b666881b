package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** A node in the course of being lowered to primitives, which run in the order of their adding. */
final class PrimitiveSequence {
  final SizedGraph graph;
  final Node node;
  private final LoweringState state;
  private final Fusion.Group group;
  private final List<Operation> operations = new ArrayList<>();

  PrimitiveSequence(LoweringState state, Fusion.Group group, Node node) {
    this.state = state;
    this.graph = state.graph();
    this.group = group;
    this.node = node;
  }

  List<Operation> operations() {
    return operations;
  }

  View input(int index) {
    return state.values().view(node.input(index));
  }

  /** Returns the shape of the first result. */
  Dims outShape() {
    return graph.dims(node.output());
  }

  boolean hasOutput(int index) {
    return index < node.outputs().size() && !node.outputs().get(index).isEmpty();
  }

  /** Returns the attribute {@code axis} as an axis of the first input. */
  int axis(long fallback) {
    return Math.floorMod(node.intAttribute("axis", fallback), input(0).dims().rank());
  }

  /** Returns the node as a product sees it. */
  Site site() {
    return new Site(state, group, node);
  }

  /** Returns the memory for a result, with its axes in this order if nothing else has a say. */
  View output(int index, int[] order) {
    String value = node.outputs().get(index);
    return state.values().allocate(value, Layout.dense(graph.dims(value), order));
  }

  View output(int index) {
    return output(index, rowMajor(graph.dims(node.outputs().get(index))));
  }

  /** Says that a result, if the node has it, is in a view already. */
  void define(int index, View view) {
    if (hasOutput(index)) {
      state.values().define(node.outputs().get(index), view);
    }
  }

  /** Returns the type in which memory is to hold the first result. */
  ElementType storedType() {
    return state.formats().stored(node.output());
  }

  static int[] rowMajor(Dims shape) {
    return IntStream.range(0, shape.rank()).toArray();
  }

  Formula formula(Expr value, Dims shape) {
    return new FormulaBuilder(state, shape).build(value);
  }

  /** Adds an operation, and returns its output. */
  View add(Operation operation) {
    operations.add(operation);
    state.hazards().wrote(List.of(operation), node.output());
    return operation.output();
  }

  /** Writes a value for each element of a view, and returns that view. */
  View write(View output, Expr value) {
    return add(new Elementwise(formula(value, output.dims()), output));
  }

  /**
   * Combines a value over some axes of a shape.
   *
   * @param order of those axes in the memory that the value reads
   * @param output with the same axes, of which the reduced ones have one position
   */
  View fold(Combine combine, Fold.Answer answer, Expr value, Dims shape, int[] order, View output) {
    List<Integer> reduced =
        IntStream.range(0, shape.rank())
            .filter(axis -> !shape.dim(axis).equals(output.dims().dim(axis)))
            .boxed()
            .toList();
    Reduction.Axes axes = Reduction.Axes.of(Layout.dense(shape, order), reduced);
    add(
        new Fold(
            combine,
            answer,
            formula(value, shape).mapViews(axes::input),
            axes.length(),
            axes.output(output)));
    return output;
  }

  /** Returns the products, in FP32, of the rows of a value with those of a matrix. */
  View multiply(Expr value, Dims shape, View matrix) {
    Dims filter = matrix.dims();
    View rows = write(View.temporary(ElementType.F32, shape), value);
    // The product passes on the NaN that the copy has made of any overflow.
    Formula epilogue =
        state.hazards().read(rows).checks().coversAny()
            ? Formula.RESULT.with(Checks.of(0, ElementType.F32))
            : Formula.RESULT;
    return add(
        new MatMul(
            Formula.of(rows),
            shape,
            matrix.reshape(filter.then(1, Size.ONE, Size.ONE, filter.dim(1))).orElseThrow(),
            ElementType.F32,
            epilogue,
            View.temporary(ElementType.F32, shape.with(shape.rank() - 1, filter.dim(0)))));
  }
}
