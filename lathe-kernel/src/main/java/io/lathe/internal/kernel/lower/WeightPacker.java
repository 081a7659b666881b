package io.lathe.internal.kernel.lower;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.LongStream;

/** Puts a constant into the order and type in which the GPU will hold it. */
public final class WeightPacker {
  private static final long CHUNK = 1 << 16;

  private WeightPacker() {}

  public static void pack(Buffer.Weight weight, MemorySegment into) {
    List<Layout.Run> runs = weight.gather().runs(0, weight.gather().shape().rank());
    Layout.Run inner = runs.isEmpty() ? new Layout.Run(1, 0) : runs.getLast();
    LongStream.range(0, Math.ceilDiv(weight.count(), CHUNK))
        .parallel()
        .forEach(
            chunk -> {
              long end = Math.min(weight.count(), (chunk + 1) * CHUNK);
              long index = chunk * CHUNK;
              while (index < end) {
                long count = Math.min(end - index, inner.size() - index % inner.size());
                copy(
                    weight,
                    weight.offset() + position(runs, index),
                    inner.stride(),
                    into,
                    index,
                    count);
                index += count;
              }
            });
  }

  private static long position(List<Layout.Run> runs, long index) {
    long position = 0;
    long rest = index;
    for (Layout.Run run : runs.reversed()) {
      position += rest % run.size() * run.stride();
      rest /= run.size();
    }
    return position;
  }

  private static void copy(
      Buffer.Weight weight, long from, long stride, MemorySegment into, long to, long count) {
    Tensor source = weight.source();
    ElementType type = weight.type();
    if (type == ElementType.F16 && source.dataType() == DataType.FLOAT32) {
      MemorySegment floats = source.data();
      for (long i = 0; i < count; i++) {
        float value = floats.getAtIndex(JAVA_FLOAT_UNALIGNED, from + i * stride);
        into.setAtIndex(JAVA_SHORT_UNALIGNED, to + i, Float.floatToFloat16(value));
      }
      return;
    }
    for (long i = 0; i < count; i++) {
      long at = from + i * stride;
      switch (type) {
        case F16 ->
            into.setAtIndex(
                JAVA_SHORT_UNALIGNED, to + i, Float.floatToFloat16((float) source.getDouble(at)));
        case F32 -> into.setAtIndex(JAVA_FLOAT_UNALIGNED, to + i, (float) source.getDouble(at));
        default ->
            MemorySegment.copy(
                source.data(), at * type.bytes(), into, (to + i) * type.bytes(), type.bytes());
      }
    }
  }
}
