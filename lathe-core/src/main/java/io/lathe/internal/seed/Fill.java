package io.lathe.internal.seed;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.function.LongToDoubleFunction;
import java.util.function.LongUnaryOperator;

/** Makes tensors from a function of the row-major index, which is called in order. */
public final class Fill {
  private Fill() {}

  public static boolean isReal(DataType type) {
    return type.isFloat();
  }

  public static boolean isInteger(DataType type) {
    return switch (type) {
      case BOOL, INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64 -> true;
      case INT4, UINT4, INT2, UINT2 -> true;
      default -> false;
    };
  }

  public static Tensor reals(DataType type, Shape shape, LongToDoubleFunction values) {
    if (type.isNarrow()) {
      return Tensor.ofNarrow(type, shape, i -> inRange(type, values.applyAsDouble(i)));
    }
    Tensor tensor = Tensor.zeros(type, shape);
    MemorySegment data = tensor.data();
    for (long i = 0; i < shape.size(); i++) {
      double value = values.applyAsDouble(i);
      switch (type) {
        case FLOAT32 -> data.setAtIndex(JAVA_FLOAT, i, (float) value);
        case FLOAT64 -> data.setAtIndex(JAVA_DOUBLE, i, value);
        case FLOAT16 -> data.setAtIndex(JAVA_SHORT, i, Float.floatToFloat16((float) value));
        default -> throw new IllegalArgumentException(type + " is not a real type");
      }
    }
    return tensor;
  }

  private static double inRange(DataType type, double value) {
    if (type == DataType.FLOAT8E8M0) {
      // It holds scales: powers of two, with no sign and no zero.
      return Math.max(Math.abs(value), Double.MIN_VALUE);
    }
    return type.bits() < Byte.SIZE ? Math.clamp(value, -6, 6) : value;
  }

  public static Tensor integers(DataType type, Shape shape, LongUnaryOperator values) {
    if (type.isNarrow()) {
      return Tensor.ofNarrow(type, shape, i -> (double) values.applyAsLong(i));
    }
    Tensor tensor = Tensor.zeros(type, shape);
    MemorySegment data = tensor.data();
    for (long i = 0; i < shape.size(); i++) {
      long value = values.applyAsLong(i);
      switch (type) {
        case INT64, UINT64 -> data.setAtIndex(JAVA_LONG, i, value);
        case INT32, UINT32 -> data.setAtIndex(JAVA_INT, i, (int) value);
        case INT16, UINT16 -> data.setAtIndex(JAVA_SHORT, i, (short) value);
        case INT8, UINT8, BOOL -> data.set(JAVA_BYTE, i, (byte) value);
        default -> throw new IllegalArgumentException(type + " is not an integer type");
      }
    }
    return tensor;
  }

  /** Returns how many values from 0 up an integer type can hold. */
  public static long capacity(DataType type) {
    return switch (type) {
      case BOOL, INT2 -> 2;
      case UINT2 -> 4;
      case INT4 -> 8;
      case UINT4 -> 16;
      case INT8 -> 1L << 7;
      case UINT8 -> 1L << 8;
      case INT16 -> 1L << 15;
      case UINT16 -> 1L << 16;
      default -> 1L << 31;
    };
  }
}
