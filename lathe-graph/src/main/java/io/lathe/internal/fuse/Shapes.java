package io.lathe.internal.fuse;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Shapes of stacks of matrices. */
final class Shapes {
  private Shapes() {}

  /** Returns the axes before the last two. */
  static Dims stack(Dims shape) {
    return shape.then(shape.rank() - 2);
  }

  static Dims matrices(Dims stack, Size rows, Size columns) {
    return stack.then(stack.rank(), rows, columns);
  }

  /** Whether two stacks hold matrices of the same sizes. */
  static boolean sameMatrices(Dims a, Dims b) {
    return a.rank() >= 2
        && b.rank() >= 2
        && a.dim(-1).equals(b.dim(-1))
        && a.dim(-2).equals(b.dim(-2));
  }

  /** Adds leading axes of size one, as broadcasting does. */
  static Dims toRank(Dims shape, int rank) {
    Stream<Size> ones = IntStream.range(shape.rank(), rank).mapToObj(_ -> Size.ONE);
    return new Dims(Stream.concat(ones, shape.sizes().stream()).toList());
  }

  static boolean broadcastsTo(Dims shape, Dims target) {
    return shape.rank() <= target.rank()
        && IntStream.rangeClosed(1, shape.rank())
            .allMatch(i -> shape.dim(-i).is(1) || shape.dim(-i).equals(target.dim(-i)));
  }

  static boolean sameCount(Dims a, Dims b) {
    return a.size().equals(b.size());
  }

  static boolean divides(Size divisor, Size size) {
    return size.exactQuotient(divisor).isPresent();
  }
}
