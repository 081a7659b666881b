package io.lathe.internal.rewrite;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.function.LongToDoubleFunction;
import java.util.stream.LongStream;

/** Constants of the floating-point types that weights can be folded in. */
public final class Floats {
  private Floats() {}

  public static boolean isFoldable(DataType type) {
    return type == DataType.FLOAT32 || type == DataType.FLOAT16 || type == DataType.FLOAT64;
  }

  /** Whether every bit is clear, which is zero or false in any type. */
  static boolean isAllZero(Tensor tensor) {
    MemorySegment data = tensor.data();
    return tensor.dataType() != DataType.STRING
        && LongStream.range(0, data.byteSize()).allMatch(i -> data.get(JAVA_BYTE, i) == 0);
  }

  /** Returns the tensor whose element at each row-major index is given by a function. */
  public static Tensor tensor(DataType type, Shape shape, LongToDoubleFunction elements) {
    Tensor tensor = Tensor.zeros(type, shape);
    for (long i = 0; i < shape.size(); i++) {
      set(tensor, i, elements.applyAsDouble(i));
    }
    return tensor;
  }

  static void set(Tensor tensor, long index, double value) {
    MemorySegment data = tensor.data();
    switch (tensor.dataType()) {
      case FLOAT32 -> data.setAtIndex(JAVA_FLOAT_UNALIGNED, index, (float) value);
      case FLOAT64 -> data.setAtIndex(JAVA_DOUBLE_UNALIGNED, index, value);
      case FLOAT16 ->
          data.setAtIndex(JAVA_SHORT_UNALIGNED, index, Float.floatToFloat16((float) value));
      default -> throw new IllegalArgumentException("cannot fold in " + tensor.dataType());
    }
  }
}
