package io.lathe.internal.numerics.format;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.lathe.error.BadInputException;
import io.lathe.internal.testing.Python;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FormatsTest {
  /** {@code assertArrayEquals} compares bits, so it tells the zeros apart; all NaNs are one. */
  @Test
  @Tag("python")
  void roundsBitForBitAsMlDtypesAndNumPyDo(@TempDir Path folder) throws Exception {
    Python.run("formats.py", "write", folder);
    Tensors cases = Npz.read(folder.resolve("formats.npz"));
    for (FloatFormat format : FloatFormat.values()) {
      float[] values = cases.get("edges").toFloats();
      format.round(values);
      assertArrayEquals(cases.get(format.name()).toFloats(), values, format.name());
    }
    Tensor normal = cases.get("normal");
    for (FloatFormat format : new FloatFormat[] {FloatFormat.E4M3FN, FloatFormat.E5M2}) {
      float[] values = normal.toFloats();
      format.roundScaled(values);
      assertArrayEquals(cases.get("scaled " + format).toFloats(), values, format.name());
    }
    for (BlockFormat format : new BlockFormat[] {BlockFormat.DEFAULT, new BlockFormat(4, 16)}) {
      for (int axis = 0; axis < 3; axis++) {
        String name = "block %s %s %s".formatted(format.mantissaBits(), format.blockSize(), axis);
        float[] values = normal.toFloats();
        format.round(values, Lanes.along(normal.shape(), axis));
        assertArrayEquals(cases.get(name).toFloats(), values, name);
      }
    }
  }

  @Test
  void halfPrecisionIsJavasOwn() {
    for (long bits = 0; bits < 1L << 32; bits += 1 << 11) {
      float value = Float.intBitsToFloat((int) bits);
      assertEquals(
          Float.float16ToFloat(Float.floatToFloat16(value)), FloatFormat.FP16.round(value));
    }
  }

  @Test
  void countsOnlyTheOverflowsThatItCauses() {
    assertEquals(
        2, FloatFormat.FP16.round(new float[] {65519, 65520, -1e9f, Float.NaN, 1 / 0f, 1}));
  }

  @Test
  void aBlockRoundsTiesToEvenAndSaturates() {
    float[] values = {127.9f, 0.5f, 1.5f, -2.5f, Float.NaN, 1 / 0f, 0.5f, 0.001f, 0, 0};
    new BlockFormat(8, 4).round(values, Lanes.along(Shape.of(10), 0));
    assertArrayEquals(new float[] {127, 0, 2, -2, Float.NaN, 1 / 0f, 0.5f, 0, 0, 0}, values);
    assertThrows(BadInputException.class, () -> new BlockFormat(1, 64));
    assertThrows(BadInputException.class, () -> new BlockFormat(8, 0));
  }
}
