package io.lathe.internal.ops;

import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import java.util.Optional;

/** Where arithmetic on sizes gives the same in floats as in integers. */
public final class ExactFloats {
  /** Float32 holds every integer up to twice this, which leaves room for a division's rounding. */
  static final long LIMIT = 1 << 23;

  private static final long MAX_TERM = 1 << 10;

  private ExactFloats() {}

  /** A positive ratio of small integers. */
  public record Fraction(long numerator, long denominator) {
    public Fraction inverse() {
      return new Fraction(denominator, numerator);
    }

    /** Returns the condition under which floats round this part of a size as integers do. */
    public Guard roundsRight(Size size) {
      return Guard.atLeast(Size.of(LIMIT), size.times(numerator));
    }

    public Size floorOf(Size size) {
      return size.times(numerator).floorDiv(denominator);
    }

    public Size ceilOf(Size size) {
      return size.times(numerator).ceilDiv(denominator);
    }
  }

  /** Whether inference follows sizes through tensors of a float type. */
  public static boolean isTracked(DataType type) {
    return type == DataType.FLOAT32 || type == DataType.FLOAT64;
  }

  /** Returns the fraction that a number is exactly, if its terms are small. */
  public static Optional<Fraction> fraction(double number) {
    for (long denominator = 1; denominator <= MAX_TERM; denominator *= 2) {
      double numerator = number * (double) denominator;
      if (numerator == Math.rint(numerator) && numerator > 0 && numerator <= (double) MAX_TERM) {
        return Optional.of(new Fraction((long) numerator, denominator));
      }
    }
    return Optional.empty();
  }
}
