package io.lathe.internal.pack;

import io.lathe.internal.seed.Fill;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.function.LongUnaryOperator;

/**
 * The input, of {@code [batch, length]}, that marks a model's real tokens, and what a packed call
 * needs of it: it holds only 0 and 1, and every row has a real token. Real tokens may lie anywhere
 * else.
 *
 * @param zeroIsPadding whether 0 marks the padding, as in an attention mask, or 1 does
 * @param realPositions those at which every row must have a real token; -1 is the last
 */
public record TokenMask(String input, boolean zeroIsPadding, List<Long> realPositions) {
  public TokenMask {
    realPositions = realPositions.stream().distinct().sorted().toList();
  }

  /** Returns the mask and its conditions, as a report shows them. */
  public String describe() {
    return realPositions.isEmpty()
        ? input
        : input + ", with a real token at " + realPositions + " in every row";
  }

  /**
   * Returns a mask that packing accepts, whose rows are padded in turn at both ends and in the
   * middle, on the right, and on the left.
   */
  public Tensor ragged(DataType type, Shape shape) {
    long length = shape.dim(1);
    LongUnaryOperator marks =
        i -> {
          long at = i % length;
          boolean real =
              switch ((int) (i / length % 3)) {
                case 0 -> at >= length / 5 && at < length - length / 4 && at != length / 3 + 1;
                case 1 -> at <= length / 3;
                default -> at >= length / 2;
              };
          return mark(real || realPositions.contains(at) || realPositions.contains(at - length));
        };
    return Fill.isReal(type)
        ? Fill.reals(type, shape, i -> (double) marks.applyAsLong(i))
        : Fill.integers(type, shape, marks);
  }

  /** Returns what the mask holds for a real token, or for padding. */
  int mark(boolean real) {
    return real == zeroIsPadding ? 1 : 0;
  }
}
