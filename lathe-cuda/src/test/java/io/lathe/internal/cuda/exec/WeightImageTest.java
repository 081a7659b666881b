package io.lathe.internal.cuda.exec;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Layout;
import io.lathe.internal.kernel.lower.WeightPacker;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WeightImageTest {
  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void piecesTogetherHoldEveryElementAndZerosBetween(int seed) {
    Random random = new Random(seed);
    float[] values = new float[1 << 21];
    for (int i = 0; i < values.length; i++) {
      values[i] = random.nextFloat(-2, 2);
    }
    Tensor floats = Tensor.of(Shape.of(values.length), values);
    Tensor longs = Tensor.ofLongs(Shape.of(50_000), random.longs(50_000).toArray());
    Layout matrix = Layout.rowMajor(Shape.of(random.nextInt(600, 900), random.nextInt(600, 900)));
    List<Buffer> buffers = new ArrayList<>(List.of(new Buffer.Counters()));
    for (Layout gather :
        List.of(
            matrix,
            matrix.permute(1, 0),
            Layout.rowMajor(Shape.of(7, 45)).permute(1, 0),
            Layout.rowMajor(Shape.of(33, 65, 3, 3)).permute(0, 2, 3, 1),
            Layout.of(Shape.of(40, 19), 1, 0),
            Layout.of(Shape.of(40, 300), 0, 1),
            Layout.rowMajor(Shape.of()))) {
      buffers.add(new Buffer.Weight(floats, random.nextInt(9), gather, ElementType.F16));
      buffers.add(new Buffer.Weight(floats, random.nextInt(9), gather, ElementType.F32));
    }
    buffers.add(
        new Buffer.Weight(longs, 3, Layout.of(Shape.of(200, 201), 1, 200), ElementType.I64));
    Collections.shuffle(buffers, random);

    WeightImage image = new WeightImage(buffers);
    MemorySegment expected = MemorySegment.ofArray(new byte[(int) image.bytes()]);
    MemorySegment whole = MemorySegment.ofArray(new byte[(int) image.bytes()]);
    image
        .offsets()
        .forEach(
            (buffer, offset) -> {
              if (buffer instanceof Buffer.Weight weight) {
                packPlainly(weight, expected.asSlice(offset));
                WeightPacker.pack(weight, whole.asSlice(offset, weight.bytes()));
              }
            });
    MemorySegment device = MemorySegment.ofArray(new byte[(int) image.bytes()]).fill((byte) -1);
    image.writeTo((piece, offset) -> device.asSlice(offset).copyFrom(piece));
    assertThat(device.mismatch(expected)).isEqualTo(-1);
    assertThat(whole.mismatch(expected)).isEqualTo(-1);
  }

  @Test
  void aFailedUploadIsThrownAndAnEmptyImageMakesNone() {
    RuntimeException failure = new IllegalStateException();
    new WeightImage(List.of())
        .writeTo(
            (_, _) -> {
              throw failure;
            });
    assertThatThrownBy(
            () ->
                new WeightImage(List.of(new Buffer.Counters()))
                    .writeTo(
                        (_, _) -> {
                          throw failure;
                        }))
        .isSameAs(failure);
  }

  private static void packPlainly(Buffer.Weight weight, MemorySegment into) {
    Shape shape = weight.gather().shape();
    for (long i = 0; i < weight.count(); i++) {
      long at = weight.offset();
      long rest = i;
      for (int axis = shape.rank() - 1; axis >= 0; axis--) {
        at += rest % shape.dim(axis) * weight.gather().stride(axis);
        rest /= shape.dim(axis);
      }
      Tensor source = weight.source();
      switch (weight.type()) {
        case F16 ->
            into.setAtIndex(
                JAVA_SHORT_UNALIGNED, i, Float.floatToFloat16((float) source.getDouble(at)));
        case F32 -> into.setAtIndex(JAVA_FLOAT_UNALIGNED, i, (float) source.getDouble(at));
        default -> into.setAtIndex(JAVA_LONG_UNALIGNED, i, source.getLong(at));
      }
    }
  }
}
