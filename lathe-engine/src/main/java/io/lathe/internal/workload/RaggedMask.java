package io.lathe.internal.workload;

import io.lathe.internal.seed.Fill;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.LongUnaryOperator;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** Makes the mask of a batch whose rows differ in length, and are padded to the longest. */
final class RaggedMask {
  private RaggedMask() {}

  /**
   * Returns a mask of rows and positions.
   *
   * @param fill the share of the positions that hold tokens; without it, all lengths are alike
   *     likely
   */
  static Tensor of(DataType type, Shape shape, @Nullable Double fill, RandomGenerator random) {
    long rows = shape.dim(0);
    long width = shape.dim(1);
    double mean = (1 + width) / 2.0;
    List<Long> lengths = new ArrayList<>(List.of(width));
    if (fill != null) {
      double tokens = fill * (double) shape.size();
      // Batches that are padded to a fixed length have too few tokens for any row to be full.
      if (rows == 1 || tokens < width + rows - 1) {
        lengths.clear();
      }
      mean = (tokens - (double) (width * lengths.size())) / (double) (rows - lengths.size());
    }
    double reach = Math.max(Math.min(mean - 1, (double) width - mean), 0);
    long others = rows - lengths.size();
    for (long i = 0; i < others; i++) {
      double along = ((double) i + random.nextDouble()) / (double) others;
      lengths.add(Math.max(Math.round(mean + reach * (2 * along - 1)), 1));
    }
    Collections.shuffle(lengths, random);
    LongUnaryOperator kept = i -> i % width < lengths.get((int) (i / width)) ? 1 : 0;
    return Fill.isReal(type)
        ? Fill.reals(type, shape, i -> (double) kept.applyAsLong(i))
        : Fill.integers(type, shape, kept);
  }
}
