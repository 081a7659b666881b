package io.lathe.internal.pack;

import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import java.util.function.BinaryOperator;
import java.util.function.DoubleBinaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * What is known of one element: that it is between two numbers, and perhaps that it is an integer
 * which follows from sizes and positions. Ends that are NaN say that the element may be.
 */
record ValueRange(double low, double high, @Nullable Size exact) {
  /** What a model computes from its data is taken to be finite, and no larger than this. */
  private static final double LARGEST_ACTIVATION = 1e12;

  /** A bias as large as this leaves nothing of an activation that it is added to. */
  private static final double SWAMPING = 1e20;

  /** The exponential of a difference below minus this is zero in float32. */
  static final double UNDERFLOW = 104;

  static final ValueRange ACTIVATION = between(-LARGEST_ACTIVATION, LARGEST_ACTIVATION);
  static final ValueRange ANY = between(Double.NaN, Double.NaN);
  static final ValueRange FLAG = between(0, 1);

  static ValueRange between(double low, double high) {
    return new ValueRange(low, high, null);
  }

  static ValueRange of(double value) {
    return between(value, value);
  }

  static ValueRange of(boolean value) {
    return of(value ? Size.ONE : Size.ZERO);
  }

  static ValueRange of(Size value) {
    if (value.isFixed()) {
      return new ValueRange((double) value.value(), (double) value.value(), value);
    }
    return new ValueRange(
        value.isAtLeast(Size.ZERO) ? 0 : -LARGEST_ACTIVATION,
        Size.ZERO.isAtLeast(value) ? 0 : LARGEST_ACTIVATION,
        value);
  }

  boolean isNumber() {
    return low == high;
  }

  boolean is(double value) {
    return low == value && high == value;
  }

  boolean isFinite() {
    return Double.isFinite(low) && Double.isFinite(high);
  }

  boolean isModerate() {
    return peak() < SWAMPING;
  }

  double peak() {
    return Math.max(-low, high);
  }

  ValueRange union(ValueRange other) {
    return equals(other) ? this : between(Math.min(low, other.low), Math.max(high, other.high));
  }

  /** Applies an operation that is monotonic in each operand. */
  ValueRange combine(ValueRange other, DoubleBinaryOperator operation) {
    return of(operation.applyAsDouble(low, other.low))
        .union(of(operation.applyAsDouble(low, other.high)))
        .union(of(operation.applyAsDouble(high, other.low)))
        .union(of(operation.applyAsDouble(high, other.high)));
  }

  /** Does the same, and keeps the result exact if both operands are. */
  ValueRange combine(
      ValueRange other, DoubleBinaryOperator operation, BinaryOperator<Size> exactly) {
    return exact != null && other.exact != null
        ? of(exactly.apply(exact, other.exact))
        : combine(other, operation);
  }

  ValueRange isLess(ValueRange other) {
    if (exact != null && other.exact != null) {
      return flag(other.exact.isAtLeast(exact.plus(1)), exact.isAtLeast(other.exact));
    }
    return flag(high < other.low, low >= other.high);
  }

  ValueRange isEqual(ValueRange other) {
    boolean same = exact == null ? isNumber() && other.is(low) : other.isSame(exact);
    return flag(same, isLess(other).is(1) || other.isLess(this).is(1));
  }

  private boolean isSame(Size value) {
    return value.equals(exact) || (value.isFixed() && is((double) value.value()));
  }

  ValueRange not() {
    return flag(is(0), is(1));
  }

  private static ValueRange flag(boolean surely, boolean surelyNot) {
    return surely || surelyNot ? of(surely) : FLAG;
  }

  /** Returns what a value of this type keeps of it. */
  ValueRange as(DataType type) {
    return switch (type) {
      case BOOL -> isEqual(of(false)).not();
      case FLOAT64 -> between(low, high);
      case FLOAT32 -> between((float) low, (float) high);
      case FLOAT16 -> isActivation() ? between(low, high) : between(toHalf(low), toHalf(high));
      case INT64, INT32 -> whole(LARGEST_ACTIVATION);
      case INT16, INT8, UINT8 -> low >= 0 ? whole(Byte.MAX_VALUE) : ACTIVATION;
      default -> isModerate() ? ACTIVATION : ANY;
    };
  }

  /** Whether an end is only the assumption about activations, which holds in any type. */
  private boolean isActivation() {
    return !isNumber() && peak() >= LARGEST_ACTIVATION / 2 && isModerate();
  }

  private ValueRange whole(double limit) {
    if (!(peak() <= limit)) {
      return ACTIVATION;
    }
    if (exact != null) {
      return this;
    }
    return isNumber()
        ? of(Size.of((long) low))
        : between((double) (long) low, (double) (long) high);
  }

  private static double toHalf(double value) {
    return Float.float16ToFloat(Float.floatToFloat16((float) value));
  }
}
