package io.lathe.internal.kernel.lower;

import io.lathe.tensor.Shape;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.UnaryOperator;

/** Multiplies matrices in the last two axes; the other axes are the same in all views. */
public record BatchedProduct(View left, View right, Formula epilogue, View output)
    implements Operation {
  public static final OperatorPattern PATTERN =
      new OperatorPattern(
          "batched_product",
          "left right",
          "BATCH M N DEPTH",
          false,
          """
          about Products of matrices that both differ from batch to batch.
          loops batch<BATCH m<M n<N
          reads left[BATCH][M][DEPTH] right[BATCH][DEPTH][N]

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
    Shape out = output.shape();
    return new Match.Builder(PATTERN, output, target)
        .fact("BATCH", output.rows() / out.dim(-2))
        .fact("M", out.dim(-2))
        .fact("N", out.dim(-1))
        .fact("DEPTH", left.shape().dim(-1))
        .operand("left", left)
        .operand("right", right)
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
  public Operation sliced(BatchSlice slice) {
    return new BatchedProduct(
        slice.view(left), slice.view(right), slice.formula(epilogue), slice.output(output, 2));
  }

  /** A vector counts as a matrix of one row on the left, and of one column on the right. */
  static Operation lower(Site site) {
    View left = site.operand(0);
    View right = site.operand(1);
    long depth = left.shape().dim(-1);
    long rows = left.shape().rank() > 1 ? left.shape().dim(-2) : 1;
    long columns = right.shape().rank() > 1 ? right.shape().dim(-1) : 1;
    int batchRank = Math.max(Math.max(left.shape().rank(), right.shape().rank()) - 2, 0);
    View matrix =
        right.shape().rank() > 1 ? right : right.reshape(Shape.of(depth, 1)).orElseThrow();
    UnaryOperator<View> arrange =
        view -> view.reshape(matrices(site.outShape, batchRank, rows, columns)).orElseThrow();
    return new BatchedProduct(
        left.broadcast(matrices(site.outShape, batchRank, rows, depth)),
        matrix.broadcast(matrices(site.outShape, batchRank, depth, columns)),
        site.finish(arrange),
        arrange.apply(site.output(Layout.rowMajor(site.outShape))));
  }

  private static Shape matrices(Shape batch, int batchRank, long rows, long columns) {
    long[] dims = Arrays.copyOf(batch.toArray(), batchRank + 2);
    dims[batchRank] = rows;
    dims[batchRank + 1] = columns;
    return Shape.of(dims);
  }
}
