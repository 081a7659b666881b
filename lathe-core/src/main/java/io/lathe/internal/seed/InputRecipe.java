package io.lathe.internal.seed;

import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.function.LongToDoubleFunction;
import java.util.function.LongUnaryOperator;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;

/**
 * How to make up the values of one input. Bundles store recipes in place of values, so a kind must
 * always make the same values of the same random numbers.
 *
 * @param from with {@code to}, which is left out, the range of {@link Kind#UNIFORM}
 */
public record InputRecipe(Kind kind, long from, long to) {
  /** The sorts of values. */
  public enum Kind {
    MASK,
    POSITIONS,
    UNIFORM,
    NORMAL,
    IMAGE,
    NUMERALS
  }

  public static InputRecipe of(Kind kind) {
    return new InputRecipe(kind, 0, 0);
  }

  public static InputRecipe uniform(long from, long to) {
    return new InputRecipe(Kind.UNIFORM, from, to);
  }

  /** Returns values that are valid in a role and keep a model's outputs alive. */
  public static InputRecipe of(DataType type, Shape shape, InputRole role) {
    if (type == DataType.STRING) {
      return of(Kind.NUMERALS);
    }
    return switch (role) {
      case InputRole.Steering _ -> uniform(1, 2);
      case InputRole.Setting(long expected) -> uniform(expected, expected + 1);
      case InputRole.Mask _ -> of(Kind.MASK);
      case InputRole.Positions _ -> of(Kind.POSITIONS);
      case InputRole.Index(long limit) -> uniform(0, Math.min(limit, Fill.capacity(type)));
      case InputRole.Data _ when type == DataType.UINT8 || Fill.capacity(type) <= 16 ->
          uniform(0, Fill.capacity(type));
      // Without 0, since the model may divide by them.
      case InputRole.Data _ when Fill.isInteger(type) -> uniform(1, 5);
      case InputRole.Data _ -> of(shape.rank() == 4 && shape.size() > 0 ? Kind.IMAGE : Kind.NORMAL);
    };
  }

  public String describe() {
    return switch (kind) {
      case MASK -> "all ones";
      case POSITIONS -> "0, 1, 2 and so on";
      case UNIFORM ->
          to - from == 1 ? "all " + from : "seeded values from " + from + " to " + (to - 1);
      case NORMAL -> "seeded normal noise";
      case IMAGE -> "seeded image-like noise";
      case NUMERALS -> "seeded numerals";
    };
  }

  /**
   * Makes the values.
   *
   * @param padded whether a mask's rows end in zeros, and not alike, so that a plan that ignores
   *     the mask or takes one row's for all is found out
   */
  public Tensor make(DataType type, Shape shape, RandomGenerator random, boolean padded) {
    long row = shape.rank() == 0 ? 1 : shape.dim(-1);
    return switch (kind) {
      case MASK ->
          whole(
              type,
              shape,
              i -> padded && i % row >= row - row / (i / row % 2 == 0 ? 4 : 2) ? 0 : 1);
      case POSITIONS -> Fill.integers(type, shape, i -> i % row);
      case UNIFORM ->
          Fill.isReal(type) && to - from > 1
              ? Fill.reals(type, shape, _ -> random.nextDouble((double) from, (double) (to - 1)))
              : whole(type, shape, _ -> random.nextLong(from, to));
      case NORMAL -> Fill.reals(type, shape, _ -> random.nextGaussian());
      case IMAGE -> Fill.reals(type, shape, new Image(shape, random));
      case NUMERALS ->
          Tensor.ofStrings(
              shape,
              Stream.generate(() -> Integer.toString(random.nextInt(100)))
                  .limit(shape.size())
                  .toList());
    };
  }

  private static Tensor whole(DataType type, Shape shape, LongUnaryOperator values) {
    return Fill.isReal(type)
        ? Fill.reals(type, shape, i -> (double) values.applyAsLong(i))
        : Fill.integers(type, shape, values);
  }

  /**
   * An offset and a smooth wave for each plane, plus fine noise. White noise alone averages out in
   * a pooled network, which then gives nearly the same answer to every image.
   */
  private static final class Image implements LongToDoubleFunction {
    private final RandomGenerator random;
    private final double[] rows;
    private final double[] columns;
    private double offset;
    private int row;
    private int column;

    Image(Shape shape, RandomGenerator random) {
      this.random = random;
      this.rows = new double[Math.toIntExact(shape.dim(2))];
      this.columns = new double[Math.toIntExact(shape.dim(3))];
    }

    @Override
    public double applyAsDouble(long index) {
      if (row == 0 && column == 0) {
        offset = random.nextDouble(-0.8, 0.8);
        wave(rows);
        wave(columns);
      }
      double value = offset + 1.4 * rows[row] * columns[column] + random.nextDouble() - 0.5;
      if (++column == columns.length) {
        column = 0;
        row = (row + 1) % rows.length;
      }
      return value;
    }

    private void wave(double[] values) {
      double step = random.nextDouble(1, 6) * Math.TAU / values.length;
      double phase = random.nextDouble(Math.TAU);
      for (int i = 0; i < values.length; i++) {
        values[i] = StrictMath.sin(phase + step * i);
      }
    }
  }
}
