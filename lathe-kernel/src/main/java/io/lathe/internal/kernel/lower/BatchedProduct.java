package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.UnaryOperator;

/**
 * Multiplies matrices in the last two axes; the other axes are the same in all views.
 *
 * @param narrows whether the operands may be rounded to FP16. Like a formula's checks, it is no
 *     part of the key.
 */
public record BatchedProduct(View left, View right, boolean narrows, Formula epilogue, View output)
    implements Operation {
  public static final OperatorPattern PATTERN =
      new OperatorPattern(
          "batched_product",
          "left right turned",
          "BATCH M N DEPTH NARROWS TURNED",
          false,
          """
          about Products of matrices that both differ from batch to batch. `turned` is `right` transposed, which reads faster if TURNED. NARROWS allows FP16 operands.
          loops batch<BATCH m<M n<N
          reads left[BATCH][M][DEPTH] right[BATCH][DEPTH][N] turned[BATCH][N][DEPTH]

          float sum = 0;
          for (int k = 0; k < DEPTH; k++) sum += left[batch][m][k] * right[batch][k][n];
          return sum;
          """);

  @Override
  public List<Formula> reads() {
    return List.of(Formula.of(left), Formula.of(right), epilogue);
  }

  @Override
  public TaskKey key() {
    return new TaskKey("BatchedProduct")
        .with("left", left)
        .with("right", right)
        .with("epilogue", epilogue)
        .with("output", output);
  }

  @Override
  public List<Match> matches(Target target) {
    Dims out = output.dims();
    return new Match.Builder(PATTERN, output, target)
        .fact("BATCH", out.then(out.rank() - 2).size())
        .fact("M", out.dim(-2))
        .fact("N", out.dim(-1))
        .fact("DEPTH", left.dims().dim(-1))
        .flag("NARROWS", narrows)
        .flag("TURNED", right.layout().step(-2).is(1) && !right.layout().step(-1).is(1))
        .operand("left", left)
        .operand("right", right)
        .operand("turned", right.permute(Layout.axisLast(out.rank(), out.rank() - 2)))
        .build(epilogue);
  }

  @Override
  public OptionalLong flops() {
    return OptionalLong.of(output.shape().size() * 2 * left.shape().dim(-1));
  }

  @Override
  public String outline() {
    return Outline.sizes(left.shape()) + " by " + Outline.sizes(right.shape());
  }

  @Override
  public Operation resized(Resizing to) {
    return new BatchedProduct(
        to.view(left), to.view(right), narrows, to.formula(epilogue), to.output(output, 2));
  }

  /** A vector counts as a matrix of one row on the left, and of one column on the right. */
  static Operation lower(Site site) {
    View left = site.operand(0);
    View right = site.operand(1);
    Size depth = left.dims().dim(-1);
    Size rows = left.dims().rank() > 1 ? left.dims().dim(-2) : Size.ONE;
    Size columns = right.dims().rank() > 1 ? right.dims().dim(-1) : Size.ONE;
    int batchRank = Math.max(Math.max(left.dims().rank(), right.dims().rank()) - 2, 0);
    View matrix =
        right.dims().rank() > 1 ? right : right.reshape(Dims.of(depth, Size.ONE)).orElseThrow();
    UnaryOperator<View> arrange =
        view -> view.reshape(site.outShape.then(batchRank, rows, columns)).orElseThrow();
    return new BatchedProduct(
        left.broadcast(site.outShape.then(batchRank, rows, depth)),
        matrix.broadcast(site.outShape.then(batchRank, depth, columns)),
        site.storage == ElementType.F16,
        site.finish(arrange),
        arrange.apply(site.output(Layout.rowMajor(site.outShape))));
  }
}
