package io.lathe.internal.cuda.driver;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.stream.LongStream;

/**
 * Describes tensors to the copy engine that GPUs have from sm_90 on. It only moves bits, so all
 * halves, and pairs of bytes, are 16-bit integers to it.
 */
public final class TensorMaps {
  /** The size of a {@code CUtensorMap}, and its alignment, in 64-bit words. */
  public static final int WORDS = 16;

  public static final int ALIGNMENT_WORDS = 8;

  private static final int UINT16 = 1;
  private static final int SWIZZLE_128_BYTES = 3;
  private static final int PROMOTE_128_BYTES = 2;

  private TensorMaps() {}

  /** Axes go from the innermost outwards, and strides are in elements. */
  public static long[] encode(Gpu gpu, long address, long[] sizes, long[] strides, long[] box) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment map = arena.allocate(8L * WORDS, 8L * ALIGNMENT_WORDS);
      gpu.call(
          "cuTensorMapEncodeTiled",
          map,
          UINT16,
          sizes.length,
          address,
          arena.allocateFrom(JAVA_LONG, sizes),
          arena.allocateFrom(JAVA_LONG, LongStream.of(strides).skip(1).map(s -> 2 * s).toArray()),
          arena.allocateFrom(JAVA_INT, LongStream.of(box).mapToInt(Math::toIntExact).toArray()),
          arena.allocateFrom(JAVA_INT, LongStream.of(box).mapToInt(_ -> 1).toArray()),
          /* no interleaving */ 0,
          box[0] == 64 ? SWIZZLE_128_BYTES : 0,
          PROMOTE_128_BYTES,
          /* zeros outside */ 0);
      return map.toArray(JAVA_LONG);
    }
  }
}
