package io.lathe.internal.fuse;

import io.lathe.tensor.Shape;
import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Shapes of stacks of matrices. */
final class Shapes {
  private Shapes() {}

  /** Returns the axes before the last two. */
  static Shape stack(Shape shape) {
    return Shape.of(Arrays.copyOf(shape.toArray(), shape.rank() - 2));
  }

  static Shape matrices(Shape stack, long rows, long columns) {
    return Shape.of(
        LongStream.concat(Arrays.stream(stack.toArray()), LongStream.of(rows, columns)).toArray());
  }

  /** Whether two stacks hold matrices of the same sizes. */
  static boolean sameMatrices(Shape a, Shape b) {
    return a.rank() >= 2 && b.rank() >= 2 && a.dim(-1) == b.dim(-1) && a.dim(-2) == b.dim(-2);
  }

  /** Adds leading axes of size one, as broadcasting does. */
  static Shape toRank(Shape shape, int rank) {
    LongStream ones = LongStream.range(shape.rank(), rank).map(_ -> 1);
    return Shape.of(LongStream.concat(ones, Arrays.stream(shape.toArray())).toArray());
  }

  static boolean broadcastsTo(Shape shape, Shape target) {
    return shape.rank() <= target.rank()
        && IntStream.rangeClosed(1, shape.rank())
            .allMatch(i -> shape.dim(-i) == 1 || shape.dim(-i) == target.dim(-i));
  }
}
