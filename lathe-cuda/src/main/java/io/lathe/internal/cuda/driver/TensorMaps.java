package io.lathe.internal.cuda.driver;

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

  /**
   * Returns a {@code CUtensorMap}.
   *
   * @param axes the size, the stride in elements and the box of each, from the innermost outwards
   */
  public static long[] encode(Gpu gpu, long address, long[] axes, StructMemory memory) {
    int rank = axes.length / 3;
    int sizes = WORDS;
    int strides = sizes + rank;
    int box = strides + rank;
    int steps = box + rank;
    long[] words = new long[steps + rank];
    for (int i = 0; i < rank; i++) {
      words[sizes + i] = axes[3 * i];
      words[strides + i] = 2 * axes[3 * i + 1];
      StructMemory.putInt(words, box, i, Math.toIntExact(axes[3 * i + 2]));
      StructMemory.putInt(words, steps, i, 1);
    }
    long base = memory.reserve(words.length);
    gpu.call(
        "cuTensorMapEncodeTiled",
        memory.write(words),
        UINT16,
        rank,
        address,
        base + 8L * sizes,
        /* the innermost is implied */ base + 8L * (strides + 1),
        base + 8L * box,
        base + 8L * steps,
        /* no interleaving */ 0,
        axes[2] == 64 ? SWIZZLE_128_BYTES : 0,
        PROMOTE_128_BYTES,
        /* zeros outside */ 0);
    return memory.read(WORDS);
  }
}
