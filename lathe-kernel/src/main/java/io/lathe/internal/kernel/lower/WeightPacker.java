package io.lathe.internal.kernel.lower;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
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

  /** The side of the squares in which a matrix is transposed: a cache line of floats. */
  private static final int TILE = 16;

  /** Contiguous floats are narrowed by way of arrays of this size, which the JIT vectorizes. */
  private static final int BULK = 256;

  private record Run(long size, long stride) {}

  private final Buffer.Weight weight;
  private final long first;
  private final MemorySegment into;
  private final List<Run> runs;
  private final Run inner;
  private final float[] floats = new float[BULK];
  private final short[] halves = new short[BULK];

  private WeightPacker(Buffer.Weight weight, long first, MemorySegment into) {
    this.weight = weight;
    this.first = first;
    this.into = into;
    this.runs =
        weight.gather().runs(0, weight.gather().dims().rank()).stream()
            .map(run -> new Run(run.size().value(), run.step().value()))
            .toList();
    this.inner = runs.isEmpty() ? new Run(1, 0) : runs.getLast();
  }

  /** Packs all of a weight, on all cores. */
  public static void pack(Buffer.Weight weight, MemorySegment into) {
    long width = weight.type().bytes();
    LongStream.range(0, Math.ceilDiv(weight.count(), CHUNK))
        .parallel()
        .map(chunk -> chunk * CHUNK)
        .forEach(
            first -> {
              long count = Math.min(CHUNK, weight.count() - first);
              pack(weight, first, into.asSlice(first * width, count * width));
            });
  }

  /** Fills {@code into} with the packed elements from index {@code first} on, on this thread. */
  public static void pack(Buffer.Weight weight, long first, MemorySegment into) {
    new WeightPacker(weight, first, into).fill();
  }

  private void fill() {
    long end = first + into.byteSize() / weight.type().bytes();
    boolean transposed = runs.size() == 2 && runs.getFirst().stride() == 1;
    long index = first;
    while (index < end) {
      long column = index % inner.size();
      if (transposed && column == 0 && end - index >= TILE * inner.size()) {
        transposeRows(index);
        index += TILE * inner.size();
      } else {
        long count = Math.min(end - index, inner.size() - column);
        copy(position(index), index - first, count);
        index += count;
      }
    }
  }

  /** Packs {@link #TILE} rows together, since each line of the source has a value for each. */
  private void transposeRows(long index) {
    long from = position(index);
    for (long column = 0; column < inner.size(); column += TILE) {
      long count = Math.min(TILE, inner.size() - column);
      for (int row = 0; row < TILE; row++) {
        long to = index - first + row * inner.size() + column;
        copy(from + row + column * inner.stride(), to, count);
      }
    }
  }

  private long position(long index) {
    long position = weight.offset();
    long rest = index;
    for (int i = runs.size() - 1; i >= 0; i--) {
      Run run = runs.get(i);
      position += rest % run.size() * run.stride();
      rest /= run.size();
    }
    return position;
  }

  /** Copies a part of one row. */
  private void copy(long from, long to, long count) {
    boolean fromFloats = weight.source().dataType() == DataType.FLOAT32 && weight.scale() == 1;
    MemorySegment data = weight.source().data();
    if (fromFloats && weight.type() == ElementType.F16 && inner.stride() == 1) {
      for (long done = 0; done < count; done += BULK) {
        narrow(data, from + done, to + done, (int) Math.min(BULK, count - done));
      }
    } else if (fromFloats && weight.type() == ElementType.F16) {
      narrowStrided(data, from, to, count);
    } else if (fromFloats && weight.type() == ElementType.F32 && inner.stride() == 1) {
      MemorySegment.copy(data, from * Float.BYTES, into, to * Float.BYTES, count * Float.BYTES);
    } else {
      convert(from, to, count);
    }
  }

  private void narrow(MemorySegment data, long from, long to, int count) {
    MemorySegment.copy(data, JAVA_FLOAT_UNALIGNED, from * Float.BYTES, floats, 0, count);
    for (int i = 0; i < count; i++) {
      halves[i] = Float.floatToFloat16(floats[i]);
    }
    MemorySegment.copy(halves, 0, into, JAVA_SHORT_UNALIGNED, to * Short.BYTES, count);
  }

  private void narrowStrided(MemorySegment data, long from, long to, long count) {
    long stride = inner.stride();
    for (long i = 0; i < count; i++) {
      float value = data.getAtIndex(JAVA_FLOAT_UNALIGNED, from + i * stride);
      into.setAtIndex(JAVA_SHORT_UNALIGNED, to + i, Float.floatToFloat16(value));
    }
  }

  private float scaled(long at) {
    return weight.scale() * (float) weight.source().getDouble(at);
  }

  private void convert(long from, long to, long count) {
    Tensor source = weight.source();
    ElementType type = weight.type();
    for (long i = 0; i < count; i++) {
      long at = from + i * inner.stride();
      switch (type) {
        case F8 -> into.set(JAVA_BYTE, to + i, EightBits.encode(scaled(at)));
        case F16 -> into.setAtIndex(JAVA_SHORT_UNALIGNED, to + i, Float.floatToFloat16(scaled(at)));
        case F32, TF32 -> into.setAtIndex(JAVA_FLOAT_UNALIGNED, to + i, scaled(at));
        case I64, I32, I16, I8, U64, U32, U16, U8, BOOL ->
            MemorySegment.copy(
                source.data(), at * type.bytes(), into, (to + i) * type.bytes(), type.bytes());
      }
    }
  }
}
