package io.lathe.internal.kernel.lower;

import io.lathe.internal.kernel.lower.Formula.Apply;
import io.lathe.internal.kernel.lower.Formula.Real;
import io.lathe.internal.precision.Floors;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Lowers the check that each item of a batch is zero, or large enough for FP16. */
final class UnderflowChecks {
  private UnderflowChecks() {}

  /** Returns a reduction to each item's peak, which it reports if that is too small. */
  static Operation lower(Site site, Floors.Check check) {
    Formula operand =
        check.operand() == 0 ? site.input() : Formula.of(site.operand(check.operand()));
    Dims shape = site.graph.dims(site.node.input(check.operand()));
    int rank = shape.rank();
    Size items = rank > 1 ? shape.dim(0) : Size.ONE;
    Dims dims = shape.then(rank, Size.ONE);
    int[] order =
        IntStream.concat(
                IntStream.concat(
                    IntStream.of(0), Arrays.stream(operand.denseLayout(shape).order())),
                IntStream.of(rank))
            .distinct()
            .toArray();
    List<Formula.Term> sizes = new ArrayList<>(operand.terms());
    sizes.add(new Apply("abs", List.of(sizes.size() - 1), ElementType.F32));
    return new Reduction(
        Combine.MAX,
        new Formula(sizes).mapViews(v -> v.reshape(dims).orElseThrow().permute(order)),
        (rank > 1 ? shape.with(0, Size.ONE) : shape).size(),
        nanIfBelow(check.limit()),
        Buffer.Status.hidden(Dims.of(items, Size.ONE)));
  }

  private static Formula nanIfBelow(float limit) {
    return new Formula(
        List.of(
            new Formula.Result(),
            new Real(0),
            new Real(limit),
            new Real(Float.NaN),
            new Apply("greater", List.of(0, 1), ElementType.BOOL),
            new Apply("less", List.of(0, 2), ElementType.BOOL),
            new Apply("logical_and", List.of(4, 5), ElementType.BOOL),
            new Apply("where", List.of(6, 3, 1), ElementType.F32)));
  }
}
