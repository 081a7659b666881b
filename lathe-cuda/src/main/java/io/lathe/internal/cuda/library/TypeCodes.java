package io.lathe.internal.cuda.library;

import io.lathe.internal.kernel.lower.ElementType;

/** What the libraries call a type: its cudnnDataType_t, and cuBLASLt's cudaDataType_t. */
record TypeCodes(int cudnn, int cublas) {
  /** The type of all sums and epilogues. */
  static final TypeCodes FLOAT = new TypeCodes(0, 0);

  static TypeCodes of(ElementType type) {
    return switch (type) {
      case F16 -> new TypeCodes(2, 2);
      case F32, TF32 -> FLOAT;
      case F8, I64, I32, I16, I8, U64, U32, U16, U8, BOOL ->
          throw new IllegalArgumentException("cuDNN and cuBLASLt are given no " + type);
    };
  }
}
