package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.CudaFunction;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.driver.TensorMaps;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.OpenKernel;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Lays out a template's struct {@code Io}. */
final class KernelArgument {
  private KernelArgument() {}

  /** Returns the run-time sizes, the addresses, the weights to prefetch and the tensor maps. */
  static long[] of(
      long[] values,
      long[] addresses,
      Prefetches.@Nullable Range upcoming,
      List<Kernel.Boxes> tensors) {
    long[] leading = OpenKernel.encode(values);
    int end = leading.length + addresses.length + (upcoming == null ? 0 : 2);
    int maps =
        tensors.isEmpty()
            ? end
            : Math.ceilDiv(end, TensorMaps.ALIGNMENT_WORDS) * TensorMaps.ALIGNMENT_WORDS;
    long[] words = new long[maps + tensors.size() * TensorMaps.WORDS];
    System.arraycopy(leading, 0, words, 0, leading.length);
    System.arraycopy(addresses, 0, words, leading.length, addresses.length);
    if (upcoming != null) {
      words[end - 2] = upcoming.address();
      words[end - 1] = upcoming.bytes();
    }
    for (Kernel.Boxes tensor : tensors) {
      System.arraycopy(map(tensor, addresses[tensor.operand()]), 0, words, maps, TensorMaps.WORDS);
      maps += TensorMaps.WORDS;
    }
    return words;
  }

  private static long[] map(Kernel.Boxes tensor, long address) {
    int rank = tensor.axes().size();
    long[][] numbers = new long[3][rank];
    for (int i = 0; i < rank; i++) {
      Kernel.Axis axis = tensor.axes().get(i);
      numbers[0][i] = axis.size();
      numbers[1][i] = axis.stride();
      numbers[2][i] = axis.box();
    }
    return TensorMaps.encode(Gpu.get(), address, numbers[0], numbers[1], numbers[2]);
  }

  static CudaFunction.Call call(CudaFunction function, Kernel.Grid grid, long[] argument) {
    Kernel.Extent blocks = grid.blocks();
    Kernel.Extent threads = grid.threads();
    int[] shape = {
      blocks.x(), blocks.y(), blocks.z(), threads.x(), threads.y(), threads.z(), grid.sharedBytes()
    };
    return function.call(shape, List.of(argument));
  }
}
