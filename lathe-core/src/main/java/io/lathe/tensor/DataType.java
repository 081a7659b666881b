package io.lathe.tensor;

import io.lathe.error.BadInputException;
import io.lathe.internal.util.Internal;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;

/** The element types of ONNX. */
public enum DataType {
  FLOAT32(1, 32),
  UINT8(2, 8),
  INT8(3, 8),
  UINT16(4, 16),
  INT16(5, 16),
  INT32(6, 32),
  INT64(7, 64),
  STRING(8, 0),
  BOOL(9, 8),
  FLOAT16(10, 16),
  FLOAT64(11, 64),
  UINT32(12, 32),
  UINT64(13, 64),
  COMPLEX64(14, 64),
  COMPLEX128(15, 128),
  BFLOAT16(16, 16),
  FLOAT8E4M3FN(17, 8),
  FLOAT8E4M3FNUZ(18, 8),
  FLOAT8E5M2(19, 8),
  FLOAT8E5M2FNUZ(20, 8),
  UINT4(21, 4),
  INT4(22, 4),
  FLOAT4E2M1(23, 4),
  FLOAT8E8M0(24, 8),
  UINT2(25, 2),
  INT2(26, 2),
  FLOAT6E2M3(27, 6),
  FLOAT6E3M2(28, 6);

  private final int onnxCode;
  private final int bits;

  DataType(int onnxCode, int bits) {
    this.onnxCode = onnxCode;
    this.bits = bits;
  }

  /**
   * Returns the type that ONNX's {@code TensorProto.DataType} numbers {@code code}.
   *
   * @hidden
   */
  @Internal
  public static DataType ofOnnxCode(long code) {
    return findOnnxCode(code)
        .orElseThrow(() -> new BadInputException("unknown ONNX element type " + code));
  }

  /**
   * Does what {@link #ofOnnxCode} does, but gives nothing for an unknown code.
   *
   * @hidden
   */
  @Internal
  public static Optional<DataType> findOnnxCode(long code) {
    return Arrays.stream(values()).filter(type -> type.onnxCode == code).findFirst();
  }

  /**
   * Returns the width of one element; strings have none.
   *
   * @hidden
   */
  @Internal
  public int bits() {
    return bits;
  }

  /**
   * Returns this type's number in ONNX.
   *
   * @hidden
   */
  @Internal
  public int onnxCode() {
    return onnxCode;
  }

  /** Returns the bytes that {@code count} packed elements take; strings take none. */
  public long byteSize(long count) {
    return Math.ceilDiv(Math.multiplyExact(count, bits), 8);
  }

  /** Whether this is a real floating-point type, of any width. */
  public boolean isFloat() {
    return this == BFLOAT16 || name().startsWith("FLOAT");
  }

  /**
   * Whether NumPy lacks it: bfloat16, a float of 8 bits or fewer, or an integer under 8 bits.
   *
   * @hidden
   */
  @Internal
  public boolean isNarrow() {
    return this == BFLOAT16 || (this != STRING && bits < (isFloat() ? Short.SIZE : Byte.SIZE));
  }

  /** Returns the name as NumPy spells it, such as {@code float32}. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
