package io.lathe.internal.rewrite;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.function.IntToLongFunction;

/** Constants of the types in which models compute shapes and masks. */
public final class Integers {
  private Integers() {}

  public static boolean isFoldable(DataType type) {
    return type == DataType.INT64 || type == DataType.INT32 || type == DataType.BOOL;
  }

  /** Returns the small tensor whose element at each row-major index is given by a function. */
  public static Tensor tensor(DataType type, Shape shape, IntToLongFunction elements) {
    Tensor tensor = Tensor.zeros(type, shape);
    for (int i = 0; i < shape.size(); i++) {
      long value = elements.applyAsLong(i);
      switch (type) {
        case INT64 -> tensor.data().setAtIndex(JAVA_LONG_UNALIGNED, i, value);
        case INT32 -> tensor.data().setAtIndex(JAVA_INT_UNALIGNED, i, (int) value);
        case BOOL -> tensor.data().set(JAVA_BYTE, i, (byte) value);
        default -> throw new IllegalArgumentException("cannot fold in " + type);
      }
    }
    return tensor;
  }
}
