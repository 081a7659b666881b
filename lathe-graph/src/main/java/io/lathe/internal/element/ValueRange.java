package io.lathe.internal.element;

import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import java.util.function.BinaryOperator;
import java.util.function.DoubleBinaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * What is known of one element: that it is between two numbers, and perhaps that it is an integer
 * which follows from sizes and positions. Ends that are NaN say that the element may be.
 */
public record ValueRange(double low, double high, @Nullable Size exact) {
  /** A bias as large as this leaves nothing of an activation that it is added to. */
  private static final double SWAMPING = 1e20;

  private static final double LARGEST_LONG = 0x1p63;

  /** Up to here, a double holds every integer. */
  private static final double EXACT_INTEGERS = 0x1p53;

  public static final ValueRange ANY = between(Double.NaN, Double.NaN);
  public static final ValueRange FLAG = between(0, 1);

  public static ValueRange between(double low, double high) {
    return new ValueRange(low, high, null);
  }

  public static ValueRange of(double value) {
    return between(value, value);
  }

  public static ValueRange of(boolean value) {
    return of(value ? Size.ONE : Size.ZERO);
  }

  public static ValueRange of(Size value) {
    if (value.isFixed()) {
      return new ValueRange((double) value.value(), (double) value.value(), value);
    }
    return new ValueRange(
        value.isAtLeast(Size.ZERO) ? 0 : -LARGEST_LONG,
        Size.ZERO.isAtLeast(value) ? 0 : LARGEST_LONG,
        value);
  }

  public boolean isNumber() {
    return low == high;
  }

  public boolean is(double value) {
    return low == value && high == value;
  }

  public boolean isFinite() {
    return Double.isFinite(low) && Double.isFinite(high);
  }

  public boolean isModerate() {
    return peak() < SWAMPING;
  }

  public double peak() {
    return Math.max(-low, high);
  }

  public ValueRange union(ValueRange other) {
    return equals(other) ? this : between(Math.min(low, other.low), Math.max(high, other.high));
  }

  /** Applies an operation that is monotonic in each operand. */
  public ValueRange combine(ValueRange other, DoubleBinaryOperator operation) {
    return of(operation.applyAsDouble(low, other.low))
        .union(of(operation.applyAsDouble(low, other.high)))
        .union(of(operation.applyAsDouble(high, other.low)))
        .union(of(operation.applyAsDouble(high, other.high)));
  }

  /** Does the same, and keeps the result exact if both operands are. */
  public ValueRange combine(
      ValueRange other, DoubleBinaryOperator operation, BinaryOperator<Size> exactly) {
    return exact != null && other.exact != null
        ? of(exactly.apply(exact, other.exact))
        : combine(other, operation);
  }

  public ValueRange isLess(ValueRange other) {
    if (exact != null && other.exact != null) {
      return flag(other.exact.isAtLeast(exact.plus(1)), exact.isAtLeast(other.exact));
    }
    return flag(high < other.low, low >= other.high);
  }

  public ValueRange isEqual(ValueRange other) {
    boolean same =
        (exact != null && other.exact != null)
            ? exact.equals(other.exact)
            : (isNumber() && other.is(low));
    return flag(same, isLess(other).is(1) || other.isLess(this).is(1));
  }

  public ValueRange not() {
    return flag(is(0), is(1));
  }

  private static ValueRange flag(boolean surely, boolean surelyNot) {
    return surely || surelyNot ? of(surely) : FLAG;
  }

  /** Returns what a value of this type keeps of it. */
  public ValueRange as(DataType type) {
    return switch (type) {
      case BOOL -> isEqual(of(false)).not();
      case FLOAT64 -> between(low, high);
      case FLOAT32 -> between((float) low, (float) high);
      case FLOAT16 -> between(toHalf(low), toHalf(high));
      case INT64 -> exact != null ? this : whole(-EXACT_INTEGERS, EXACT_INTEGERS);
      case INT32 ->
          exact != null && !exact.isFixed() ? this : whole(Integer.MIN_VALUE, Integer.MAX_VALUE);
      case INT16, INT8, UINT8 -> whole(0, Byte.MAX_VALUE);
      default -> ANY;
    };
  }

  /** Beyond its limits an integer may wrap around, to any other. */
  private ValueRange whole(double least, double most) {
    if (!(low >= least && high <= most)) {
      return between(-LARGEST_LONG, LARGEST_LONG);
    }
    return isNumber()
        ? of(Size.of((long) low))
        : between((double) (long) low, (double) (long) high);
  }

  /** The reference computes in float32, so a mere bound beyond float16's range is no overflow. */
  private double toHalf(double end) {
    double rounded = Float.float16ToFloat(Float.floatToFloat16((float) end));
    return Double.isFinite(rounded) || isNumber() ? rounded : end;
  }
}
