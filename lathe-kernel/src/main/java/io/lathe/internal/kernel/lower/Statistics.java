package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** Lowers the reductions that {@link Reduction} does not do, and scans and sorts. */
final class Statistics {
  private Statistics() {}

  static Optional<String> reduceRefusal(SizedGraph graph, Node node) {

    return graph
        .unlessConstant(node, 1)
        .or(
            () ->
                node.is("ReduceMean") ? Operations.fromNothing(graph, node, 1) : Optional.empty());
  }

  static void reduce(PrimitiveSequence stages) {
    View input = stages.input(0);
    Expr value = Expr.read(input);
    List<Integer> axes = Reduction.reducedAxes(stages.graph, stages.node);
    Dims kept = Reduction.collapsed(input.dims(), axes);
    View output = stages.output(0).reshape(kept).orElseThrow();
    Combine combine =
        switch (stages.node.op()) {
          case "ReduceMax" -> Combine.MAX;
          case "ReduceMin" -> Combine.MIN;
          case "ReduceProd" -> Combine.PRODUCT;
          default -> Combine.SUM;
        };
    if (input.dims().isEmpty()) {
      stages.write(output, neutral(combine, value.type()));
    } else if (stages.node.is("ReduceMean")) {
      Expr count = Expr.of(Size.product(axes.stream().map(input.dims()::dim).toList()));
      View sum =
          fold(stages, combine, Fold.Answer.VALUE, value, View.temporary(value.type(), kept));
      stages.write(output, Expr.read(sum).over(count));
    } else {
      fold(stages, combine, Fold.Answer.VALUE, value, output);
    }
  }

  /** Returns the value that combines with any other to give that one. */
  static Expr neutral(Combine combine, ElementType type) {
    int sign = combine == Combine.MAX ? -1 : 1;
    return switch (combine) {
      case SUM, MEAN -> Expr.whole(0, type);
      case PRODUCT -> Expr.whole(1, type);
      case MAX, MIN ->
          type.isFloat()
              ? Expr.real((float) sign * Float.POSITIVE_INFINITY)
              : Expr.whole(sign < 0 ? type.lowest() : type.highest(), type);
    };
  }

  private static View fold(
      PrimitiveSequence stages, Combine combine, Fold.Answer answer, Expr value, View output) {
    View input = stages.input(0);
    return stages.fold(combine, answer, value, input.dims(), input.layout().order(), output);
  }

  static void argExtreme(PrimitiveSequence stages) {
    View input = stages.input(0);
    fold(
        stages,
        stages.node.is("ArgMax") ? Combine.MAX : Combine.MIN,
        stages.node.intAttribute("select_last_index", 0) != 0
            ? Fold.Answer.LAST_POSITION
            : Fold.Answer.FIRST_POSITION,
        Expr.read(input),
        stages.output(0).reshape(input.dims().with(stages.axis(0), Size.ONE)).orElseThrow());
  }

  /** A scan in reverse reads and writes through views that run backwards. */
  static void scan(PrimitiveSequence stages) {
    Node node = stages.node;
    View input = stages.input(0);
    int axis = Math.floorMod(stages.graph.constantInput(node, 1).getLong(0), input.dims().rank());
    Size length = input.dims().dim(axis);
    Reduction.Axes axes = Reduction.Axes.of(input.layout(), List.of(axis));
    UnaryOperator<View> arrange =
        view ->
            axes.input(
                node.intAttribute("reverse", 0) != 0
                    ? view.slice(axis, length.minus(1), length, -1)
                    : view);
    Formula value = stages.formula(Expr.read(input), input.dims()).mapViews(arrange);
    View output = arrange.apply(stages.output(0));
    stages.add(
        new Scan(
            node.is("CumSum") ? Combine.SUM : Combine.PRODUCT,
            node.intAttribute("exclusive", 0) != 0,
            value,
            output));
  }

  static void topK(PrimitiveSequence stages) {
    View input = stages.input(0);
    int axis = stages.axis(-1);
    int[] order = Layout.axisLast(input.dims().rank(), axis);
    View positions =
        stages.hasOutput(1) ? stages.output(1) : View.temporary(ElementType.I32, stages.outShape());
    stages.add(
        new Sort(
            stages.node.intAttribute("largest", 1) != 0,
            stages.formula(Expr.read(input), input.dims()).mapViews(view -> view.permute(order)),
            input.dims().dim(axis),
            positions.permute(order)));
    List<Expr> at = Expr.axes(0, input.dims().rank());
    at.set(axis, Expr.read(positions).toInt());
    if (stages.hasOutput(0)) {
      stages.write(stages.output(0), Expr.read(input, at));
    }
  }
}
