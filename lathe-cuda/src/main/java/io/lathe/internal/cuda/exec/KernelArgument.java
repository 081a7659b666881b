package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.TensorMaps;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.OpenKernel;
import org.jspecify.annotations.Nullable;

/** Lays out a template's struct {@code Io}. */
final class KernelArgument {
  private KernelArgument() {}

  /** Returns the run-time sizes, the addresses, the weights to prefetch and the tensor maps. */
  static long[] of(
      long[] values, long[] addresses, Prefetches.@Nullable Range upcoming, long[][] tensors) {
    long[] leading = OpenKernel.encode(values);
    int end = leading.length + addresses.length + (upcoming == null ? 0 : 2);
    int maps =
        tensors.length == 0
            ? end
            : Math.ceilDiv(end, TensorMaps.ALIGNMENT_WORDS) * TensorMaps.ALIGNMENT_WORDS;
    long[] words = new long[maps + tensors.length * TensorMaps.WORDS];
    System.arraycopy(leading, 0, words, 0, leading.length);
    System.arraycopy(addresses, 0, words, leading.length, addresses.length);
    if (upcoming != null) {
      words[end - 2] = upcoming.address();
      words[end - 1] = upcoming.bytes();
    }
    for (long[] map : tensors) {
      System.arraycopy(map, 0, words, maps, TensorMaps.WORDS);
      maps += TensorMaps.WORDS;
    }
    return words;
  }

  /** Returns a launch's shape as the driver takes it. */
  static int[] shape(Kernel.Extent blocks, Kernel.Extent threads, int sharedBytes) {
    return new int[] {
      blocks.x(), blocks.y(), blocks.z(), threads.x(), threads.y(), threads.z(), sharedBytes
    };
  }
}
