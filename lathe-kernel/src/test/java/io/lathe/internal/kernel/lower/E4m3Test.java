package io.lathe.internal.kernel.lower;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import org.junit.jupiter.api.Test;

class E4m3Test {
  private static double decode(byte code) {
    Tensor tensor = Tensor.zeros(DataType.FLOAT8E4M3FN, Shape.of());
    tensor.data().fill(code);
    return tensor.getDouble(0);
  }

  @Test
  void everyValueAndEveryTieRoundsAsTheFormatSays() {
    for (int code = 0; code < 0x7e; code++) {
      float value = (float) decode((byte) code);
      float tie = (value + (float) decode((byte) (code + 1))) / 2;

      assertThat(EightBits.encode(value)).isEqualTo((byte) code);
      assertThat(EightBits.encode(-Math.nextDown(tie))).isEqualTo((byte) (code | 0x80));
      assertThat(EightBits.encode(tie)).isEqualTo((byte) (code + code % 2));
      assertThat(EightBits.encode(Math.nextUp(tie))).isEqualTo((byte) (code + 1));
    }
  }

  @Test
  void whatIsOutOfRangeIsNaN() {
    assertThat(decode(EightBits.encode(464))).isEqualTo(448);
    for (float value : new float[] {465, -1e9f, Float.POSITIVE_INFINITY, Float.NaN}) {
      assertThat(decode(EightBits.encode(value))).isNaN();
    }
  }
}
