package io.lathe.tensor;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.lathe.error.BadInputException;
import io.lathe.internal.util.Internal;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongToDoubleFunction;

/**
 * A dense, row-major, little-endian array in host memory, off the heap.
 *
 * <p>The garbage collector frees a tensor made by {@link #of} or {@link #zeros}. One made by {@link
 * #wrap} lives as long as the memory it was given, and the output of a call until it is closed.
 */
public final class Tensor {
  private static final long ALIGNMENT = 64;
  private static final AtomicBoolean NEVER_CLOSED = new AtomicBoolean();

  private final DataType dataType;
  private final Shape shape;
  private final MemorySegment data;
  private final List<String> strings;
  private final AtomicBoolean closed;

  private Tensor(
      DataType dataType,
      Shape shape,
      MemorySegment data,
      List<String> strings,
      AtomicBoolean closed) {
    this.dataType = dataType;
    this.shape = shape;
    this.data = data;
    this.strings = strings;
    this.closed = closed;
  }

  /** Returns a tensor over native memory of exactly its size, without copying. */
  public static Tensor wrap(DataType dataType, Shape shape, MemorySegment data) {
    if (dataType == DataType.STRING || !data.isNative()) {
      throw new BadInputException("only numbers in off-heap memory can be wrapped: use Tensor.of");
    }
    long needed = dataType.byteSize(shape.size());
    if (data.byteSize() != needed) {
      throw new BadInputException(
          "%s%s takes %s bytes, not %s".formatted(dataType, shape, needed, data.byteSize()));
    }
    return new Tensor(dataType, shape, data, List.of(), NEVER_CLOSED);
  }

  public static Tensor zeros(DataType dataType, Shape shape) {
    return wrap(
        dataType, shape, Arena.ofAuto().allocate(dataType.byteSize(shape.size()), ALIGNMENT));
  }

  /** Returns a float32 copy of {@code values}. */
  public static Tensor of(Shape shape, float... values) {
    return copyOf(DataType.FLOAT32, shape, values.length, MemorySegment.ofArray(values));
  }

  /** Returns an int64 copy of {@code values}. */
  public static Tensor ofLongs(Shape shape, long... values) {
    return copyOf(DataType.INT64, shape, values.length, MemorySegment.ofArray(values));
  }

  public static Tensor ofStrings(Shape shape, List<String> values) {
    checkCount(shape, values.size());
    return new Tensor(
        DataType.STRING, shape, MemorySegment.NULL, List.copyOf(values), NEVER_CLOSED);
  }

  /**
   * Returns a tensor of a {@linkplain DataType#isNarrow narrow} type, whose floats are the nearest
   * to the values at each row-major index.
   *
   * @throws BadInputException if a value is outside the type's range
   * @hidden
   */
  @Internal
  public static Tensor ofNarrow(DataType dataType, Shape shape, LongToDoubleFunction values) {
    Tensor tensor = zeros(dataType, shape);
    for (long i = 0; i < shape.size(); i++) {
      NarrowTypes.set(dataType, tensor.data, i, values.applyAsDouble(i));
    }
    return tensor;
  }

  private static Tensor copyOf(DataType dataType, Shape shape, int count, MemorySegment values) {
    checkCount(shape, count);
    Tensor tensor = zeros(dataType, shape);
    tensor.data.copyFrom(values);
    return tensor;
  }

  private static void checkCount(Shape shape, int count) {
    if (shape.size() != count) {
      throw new BadInputException(
          "shape %s holds %s values, not %s".formatted(shape, shape.size(), count));
    }
  }

  public DataType dataType() {
    return dataType;
  }

  public Shape shape() {
    return shape;
  }

  public TensorType type() {
    return TensorType.of(dataType, shape);
  }

  /**
   * Returns the elements' memory itself, which is empty for strings.
   *
   * @throws IllegalStateException if this is an output that has been closed
   */
  public MemorySegment data() {
    // A plain read keeps loops fast. It is the memory's arena that makes a race harmless.
    if (closed.getPlain()) {
      throw new IllegalStateException(
          "the output " + this + " is closed: copy() what is needed afterwards");
    }
    return data;
  }

  /** Returns the elements of a string tensor. */
  public List<String> strings() {
    if (dataType != DataType.STRING) {
      throw unreadableAs("strings");
    }
    return strings;
  }

  /** Returns the same elements under another shape, without copying. */
  public Tensor reshape(Shape other) {
    if (other.size() != shape.size()) {
      throw new BadInputException("cannot reshape " + shape + " to " + other);
    }
    return new Tensor(dataType, other, data, strings, closed);
  }

  /**
   * Returns the same elements, which can be read only until the flag is set.
   *
   * @hidden
   */
  @Internal
  public Tensor until(AtomicBoolean flag) {
    return new Tensor(dataType, shape, data, strings, flag);
  }

  /** Returns a copy that owns its memory. */
  public Tensor copy() {
    if (dataType == DataType.STRING) {
      return this;
    }
    Tensor copy = zeros(dataType, shape);
    copy.data.copyFrom(data());
    return copy;
  }

  /** Returns the element at a row-major index, for integers and floats of any width. */
  public double getDouble(long index) {
    return switch (dataType) {
      case FLOAT32 -> data().getAtIndex(JAVA_FLOAT_UNALIGNED, index);
      case FLOAT64 -> data().getAtIndex(JAVA_DOUBLE_UNALIGNED, index);
      case FLOAT16 -> Float.float16ToFloat(data().getAtIndex(JAVA_SHORT_UNALIGNED, index));
      case UINT64 -> {
        long bits = getLong(index);
        yield bits < 0 ? (double) bits + 0x1p64 : (double) bits;
      }
      default -> dataType.isNarrow() ? narrow(index) : (double) getLong(index);
    };
  }

  /** Returns the integer or boolean element at a row-major index. */
  public long getLong(long index) {
    return switch (dataType) {
      case INT64, UINT64 -> data().getAtIndex(JAVA_LONG_UNALIGNED, index);
      case INT32 -> data().getAtIndex(JAVA_INT_UNALIGNED, index);
      case UINT32 -> Integer.toUnsignedLong(data().getAtIndex(JAVA_INT_UNALIGNED, index));
      case INT16 -> data().getAtIndex(JAVA_SHORT_UNALIGNED, index);
      case UINT16 -> Short.toUnsignedLong(data().getAtIndex(JAVA_SHORT_UNALIGNED, index));
      case INT8 -> data().get(JAVA_BYTE, index);
      case UINT8, BOOL -> Byte.toUnsignedLong(data().get(JAVA_BYTE, index));
      case INT4, UINT4, INT2, UINT2 -> (long) narrow(index);
      default -> throw unreadableAs(dataType.isFloat() ? "integers" : "numbers");
    };
  }

  private double narrow(long index) {
    return NarrowTypes.get(dataType, data(), Objects.checkIndex(index, shape.size()));
  }

  /** Copies the elements to the heap, converted to {@code float}. */
  public float[] toFloats() {
    if (dataType == DataType.FLOAT32) {
      return data().toArray(JAVA_FLOAT_UNALIGNED);
    }
    float[] values = new float[Math.toIntExact(shape.size())];
    for (int i = 0; i < values.length; i++) {
      values[i] = (float) getDouble(i);
    }
    return values;
  }

  /** Copies integer or boolean elements to the heap. */
  public long[] toLongs() {
    long[] values = new long[Math.toIntExact(shape.size())];
    for (int i = 0; i < values.length; i++) {
      values[i] = getLong(i);
    }
    return values;
  }

  private BadInputException unreadableAs(String kind) {
    return new BadInputException("a " + dataType + " tensor cannot be read as " + kind);
  }

  @Override
  public String toString() {
    return dataType.toString() + shape;
  }
}
