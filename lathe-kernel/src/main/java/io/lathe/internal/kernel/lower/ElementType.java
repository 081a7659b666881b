package io.lathe.internal.kernel.lower;

import io.lathe.tensor.DataType;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** The types that GPU memory holds, with their names in CUDA C++. */
public enum ElementType {
  /** Only lowering gives a value this type, on its way into a product. */
  F8(DataType.FLOAT8E4M3FN, "e4m3"),
  F16(DataType.FLOAT16, "half"),
  F32(DataType.FLOAT32, "float"),
  I64(DataType.INT64, "long long"),
  I32(DataType.INT32, "int"),
  I8(DataType.INT8, "signed char"),
  U8(DataType.UINT8, "unsigned char"),
  BOOL(DataType.BOOL, "bool"),
  I16(DataType.INT16, "short"),
  U16(DataType.UINT16, "unsigned short"),
  U32(DataType.UINT32, "unsigned"),
  U64(DataType.UINT64, "unsigned long long"),
  /** Only a product's operands have this type: FP32 in memory, which tensor cores may round. */
  TF32(DataType.FLOAT32, "float");

  private final DataType dataType;
  private final String cudaName;

  ElementType(DataType dataType, String cudaName) {
    this.dataType = dataType;
    this.cudaName = cudaName;
  }

  public static Optional<ElementType> of(DataType dataType) {
    return Arrays.stream(values())
        .filter(type -> type.dataType == dataType && type != F8)
        .findFirst();
  }

  public DataType dataType() {
    return dataType;
  }

  public String cudaName() {
    return cudaName;
  }

  public int bytes() {
    return (int) dataType.byteSize(1);
  }

  public boolean isFloat() {
    return dataType.isFloat();
  }

  /** Returns the least value of an integer type. */
  long lowest() {
    return List.of(I8, I16, I32, I64).contains(this) ? -1L << (Byte.SIZE * bytes() - 1) : 0;
  }

  /** Returns the bits of the greatest value of an integer type. */
  long highest() {
    return this == BOOL ? 1 : (-1L >>> (Long.SIZE - Byte.SIZE * bytes())) & ~lowest();
  }

  /** Whether it is a float with less range than FP32. */
  public boolean isNarrow() {
    return switch (this) {
      case F8, F16 -> true;
      case F32, TF32, I64, I32, I16, I8, U64, U32, U16, U8, BOOL -> false;
    };
  }

  /** Whether it is one of the 16-bit floats of {@code elements.cuh}, which kernels take alike. */
  public boolean isHalf() {
    return isFloat() && bytes() == 2;
  }

  /** Returns the type in which memory holds such a value. */
  public ElementType inMemory() {
    return this == TF32 ? F32 : this;
  }

  /** Returns the type in which registers hold such a value: all float arithmetic is FP32. */
  public ElementType computed() {
    return isFloat() ? F32 : this;
  }
}
