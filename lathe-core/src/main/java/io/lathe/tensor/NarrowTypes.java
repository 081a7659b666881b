package io.lathe.tensor;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.lathe.error.BadInputException;
import java.lang.foreign.MemorySegment;

/**
 * The numbers that neither Java nor NumPy has: bfloat16, floats of 8 bits or fewer, and integers
 * under 8 bits. Those under a byte are packed from its low bits up.
 */
final class NarrowTypes {
  private NarrowTypes() {}

  static double get(DataType type, MemorySegment data, long index) {
    int bits = type.bits();
    if (bits == Short.SIZE) {
      return decode(type, Short.toUnsignedInt(data.getAtIndex(JAVA_SHORT_UNALIGNED, index)));
    }
    long at = index * bits;
    int word = Byte.toUnsignedInt(data.get(JAVA_BYTE, at / 8));
    if (at % 8 + bits > 8) {
      word |= Byte.toUnsignedInt(data.get(JAVA_BYTE, at / 8 + 1)) << 8;
    }
    return decode(type, (word >> (int) (at % 8)) & ((1 << bits) - 1));
  }

  /** Writes the value nearest to {@code value} over an element that is all zeros. */
  static void set(DataType type, MemorySegment data, long index, double value) {
    long at = index * type.bits();
    int word = encode(type, value) << (int) (at % 8);
    for (long place = at / 8; word != 0; place++, word >>>= 8) {
      data.set(JAVA_BYTE, place, (byte) (data.get(JAVA_BYTE, place) | word));
    }
  }

  private static double decode(DataType type, int code) {
    return switch (type) {
      case BFLOAT16 -> Float.intBitsToFloat(code << 16);
      case FLOAT8E5M2 -> Float.float16ToFloat((short) (code << 8));
      case FLOAT8E4M3FN -> (code & 0x7f) == 0x7f ? Double.NaN : finite(code, 4, 3, 7);
      case FLOAT8E4M3FNUZ -> code == 0x80 ? Double.NaN : finite(code, 4, 3, 8);
      case FLOAT8E5M2FNUZ -> code == 0x80 ? Double.NaN : finite(code, 5, 2, 16);
      case FLOAT8E8M0 -> code == 0xff ? Double.NaN : Math.scalb(1.0, code - 127);
      case FLOAT6E2M3 -> finite(code, 2, 3, 1);
      case FLOAT6E3M2 -> finite(code, 3, 2, 3);
      case FLOAT4E2M1 -> finite(code, 2, 1, 1);
      case INT4, INT2 -> (code << -type.bits()) >> -type.bits();
      case UINT4, UINT2 -> code;
      default -> throw new IllegalArgumentException(type + " is not a narrow type");
    };
  }

  private static double finite(int code, int exponentBits, int fractionBits, int bias) {
    int fraction = code & ((1 << fractionBits) - 1);
    int exponent = (code >> fractionBits) & ((1 << exponentBits) - 1);
    double size =
        Math.scalb(
            (double) (exponent == 0 ? fraction : fraction + (1 << fractionBits)),
            Math.max(exponent, 1) - bias - fractionBits);
    return code >> (exponentBits + fractionBits) == 0 ? size : -size;
  }

  private static int encode(DataType type, double value) {
    if (!type.isFloat()) {
      int code = (int) value & ((1 << type.bits()) - 1);
      return decode(type, code) == value ? code : refuse(type, value);
    }
    if (!Double.isFinite(value)) {
      for (int code = 0; code < 1 << type.bits(); code++) {
        if (Double.compare(decode(type, code), value) == 0) {
          return code;
        }
      }
      return refuse(type, value);
    }
    if (type == DataType.FLOAT8E8M0) {
      return value > 0 ? nearest(type, value, 0xff) : refuse(type, value);
    }
    int sign = 1 << (type.bits() - 1);
    int code = nearest(type, Math.abs(value), sign);
    // Some types have a NaN where others have a negative zero.
    boolean negative = Math.copySign(1, value) < 0 && !Double.isNaN(decode(type, code | sign));
    return negative ? code | sign : code;
  }

  /** Sizes grow with their codes, up to any that are not finite. A tie goes to the even code. */
  private static int nearest(DataType type, double size, int codes) {
    int low = 0;
    for (int high = codes; high - low > 1; ) {
      int middle = (low + high) >>> 1;
      if (decode(type, middle) <= size) {
        low = middle;
      } else {
        high = middle;
      }
    }
    double below = decode(type, low);
    boolean last = low + 1 == codes || !Double.isFinite(decode(type, low + 1));
    double half = (last ? below - decode(type, low - 1) : decode(type, low + 1) - below) / 2;
    boolean up = size - below > half || (size - below == half && low % 2 == 1);
    return !up ? low : last ? refuse(type, size) : low + 1;
  }

  private static int refuse(DataType type, double value) {
    throw new BadInputException("a value of " + value + " does not fit " + type);
  }
}
