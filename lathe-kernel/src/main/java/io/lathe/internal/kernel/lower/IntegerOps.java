package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.guard.DivisionGuard;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;

/** Divisions, powers and products, which take more care in integers than in floats. */
final class IntegerOps {
  private IntegerOps() {}

  /** Whether a call can make the node divide an integer by zero, or the smallest one by -1. */
  static boolean mayFail(SizedGraph graph, Node node) {
    return (node.is("Div") || node.is("Mod"))
        && !graph.type(node.output()).isFloat()
        && graph
            .graph()
            .constant(node.input(1))
            .filter(divisors -> LongStream.of(divisors.toLongs()).noneMatch(d -> d == 0 || d == -1))
            .isEmpty();
  }

  static int divide(Node node, FormulaBuilder f) {
    String function = node.is("Div") ? "div" : node.intAttribute("fmod", 0) != 0 ? "fmod" : "mod";
    Expr dividend = f.expr(node.input(0));
    Expr divisor = f.expr(node.input(1));
    if (mayFail(f.graph(), node)) {
      ElementType type = dividend.type();
      divisor = unless(divisor.isEqual(Expr.of(0)), DivisionGuard.Fault.ZERO, divisor, node, f);
      // Narrower integers are divided as ints.
      if (type == ElementType.I32 || type == ElementType.I64) {
        Expr overflows =
            dividend.isEqual(Expr.whole(type.lowest(), type)).and(divisor.isEqual(Expr.of(-1)));
        divisor = unless(overflows, DivisionGuard.Fault.OVERFLOW, divisor, node, f);
      }
    }
    return f.term(dividend.apply(function, divisor));
  }

  /** Fails the call where a condition holds, and divides by 1 there. */
  private static Expr unless(
      Expr fails, DivisionGuard.Fault fault, Expr divisor, Node node, FormulaBuilder f) {
    f.term(new Expr.Checked(fails, Size.ONE, node, Optional.of(fault)));
    return fails.not().choose(divisor, Expr.of(1));
  }

  static int power(Node node, FormulaBuilder f) {
    ElementType type = f.graph().type(node.output()).computed();
    return f.apply(
        type.isFloat() ? "pow" : "whole_power",
        type,
        f.value(node.input(0)),
        f.value(node.input(1)));
  }

  static Optional<String> productRefusal(SizedGraph graph, Node node) {
    Dims left = graph.dims(node.input(0));
    return Support.when(
            left.rank() < 2 || graph.dims(node.input(1)).rank() < 2,
            "it multiplies integers by a vector")
        .or(
            () ->
                Decompositions.unlessCountable(
                    graph.dims(node.output()).size().times(left.dim(-1)), 1));
  }

  /** Folds over one more axis, which is the depth. */
  static void multiply(PrimitiveSequence stages) {
    Dims out = stages.outShape();
    int rank = out.rank();
    Size depth = stages.input(0).dims().dim(-1);
    List<Expr> left = Expr.axes(0, rank);
    List<Expr> right = Expr.axes(0, rank);
    left.set(rank - 1, Expr.at(rank));
    right.set(rank - 2, Expr.at(rank));
    stages.fold(
        Combine.SUM,
        Fold.Answer.VALUE,
        Expr.read(stages.input(0).broadcast(out.with(rank - 1, depth)), left)
            .times(Expr.read(stages.input(1).broadcast(out.with(rank - 2, depth)), right)),
        out.then(rank, depth),
        Layout.axisLast(rank + 1, rank - 1),
        stages.output(0).reshape(out.then(rank, Size.ONE)).orElseThrow());
  }
}
