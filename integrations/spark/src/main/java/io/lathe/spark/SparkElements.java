package io.lathe.spark;

import io.lathe.tensor.DataType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StringType;

/** Turns Spark's values into a tensor's elements. Floats are rounded; nothing else changes. */
final class SparkElements {
  private SparkElements() {}

  /** Whether values of a Spark type can be elements of a tensor's type. */
  static boolean fit(org.apache.spark.sql.types.DataType given, DataType wanted) {
    return switch (wanted) {
      case FLOAT16, BFLOAT16, FLOAT32, FLOAT64 -> given instanceof NumericType;
      case INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64 ->
          given instanceof IntegralType || (given instanceof DecimalType d && d.scale() == 0);
      case BOOL -> given instanceof BooleanType;
      case STRING -> given instanceof StringType;
      default -> false;
    };
  }

  /** Appends a boolean or a number, and returns false if the type's range does not hold it. */
  static boolean put(Object value, DataType type, ByteBuffer out) {
    if (value instanceof Boolean truth) {
      out.put((byte) (truth ? 1 : 0));
      return true;
    }
    Number number = (Number) value;
    return type.isFloat() ? putFloat(number, type, out) : putInteger(number, type, out);
  }

  private static boolean putFloat(Number number, DataType type, ByteBuffer out) {
    float stored = number.floatValue();
    switch (type) {
      case FLOAT64 -> {
        out.putDouble(number.doubleValue());
        return true;
      }
      case FLOAT16 -> {
        short bits = Float.floatToFloat16(stored);
        out.putShort(bits);
        stored = Float.float16ToFloat(bits);
      }
      case BFLOAT16 -> {
        // The upper half of a float, rounded to the nearest even. Any NaN becomes the usual one.
        int bits = Float.floatToIntBits(stored);
        int upper = (bits + 0x7fff + ((bits >>> 16) & 1)) >>> 16;
        out.putShort((short) upper);
        stored = Float.intBitsToFloat(upper << 16);
      }
      default -> out.putFloat(stored);
    }
    return !Float.isInfinite(stored) || Double.isInfinite(number.doubleValue());
  }

  private static boolean putInteger(Number number, DataType type, ByteBuffer out) {
    long value = number.longValue();
    int bytes = (int) type.byteSize(1);
    boolean negative = value < 0;
    int bits = Long.SIZE - Long.numberOfLeadingZeros(negative ? ~value : value);
    if (number instanceof BigDecimal decimal) {
      BigInteger whole = decimal.toBigInteger();
      negative = whole.signum() < 0;
      bits = whole.bitLength();
    }
    for (int i = 0; i < bytes; i++) {
      out.put((byte) (value >> (i * Byte.SIZE)));
    }
    return switch (type) {
      case UINT8, UINT16, UINT32, UINT64 -> !negative && bits <= bytes * Byte.SIZE;
      default -> bits < bytes * Byte.SIZE;
    };
  }
}
