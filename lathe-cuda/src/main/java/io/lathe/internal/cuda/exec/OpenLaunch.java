package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.CudaFunction;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.driver.StructMemory;
import io.lathe.internal.cuda.driver.TensorMaps;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.cuda.library.LibraryCall;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.kernel.template.OpenKernel;
import io.lathe.internal.kernel.template.TemplateLaunch;
import java.util.Arrays;
import java.util.List;
import java.util.function.ToIntFunction;

/**
 * A launch with open sizes, reduced to positions in two tables of a call: the values of its sizes,
 * and the addresses of its buffers. It is queued anew in each call, so this path is kept short.
 */
interface OpenLaunch {
  void enqueue(long stream, long[] sizes, long[] buffers, StructMemory memory);

  /** What launches are prepared with. They add the sizes that they need to the table. */
  record Factory(
      SizeTable table, ToIntFunction<Buffer> buffers, Modules modules, Prefetches prefetches) {

    /** With {@code early}, a kernel of ours overlaps the end of the previous one. */
    OpenLaunch of(Launch launch, boolean early) {
      Operands operands =
          new Operands(
              launch.operands().stream().mapToInt(v -> buffers.applyAsInt(v.buffer())).toArray(),
              table.addAll(
                  launch.operands().stream().map(v -> v.start().times(v.type().bytes())).toList()));
      if (launch instanceof TemplateLaunch kernel) {
        return kernel(kernel, operands, early && Families.awaitsPrevious(kernel));
      }
      LibraryCall call = (LibraryCall) launch;
      call.sizes().forEach(size -> table.limit(size, Buffer.MAX_ELEMENTS));
      return (stream, sizes, at, _) ->
          call.enqueue(stream, operands.addresses(sizes, at), size -> sizes[table.position(size)]);
    }

    private OpenLaunch kernel(TemplateLaunch launch, Operands operands, boolean early) {
      OpenKernel kernel = OpenKernel.of(launch);
      kernel.limits().forEach(table::limit);
      CudaFunction function = modules.load(kernel);
      Prefetches.Range upcoming = prefetches.of(launch);
      boolean prefetching = kernel.template().prefetches();
      int[] blocks = table.addAll(kernel.blocks());
      int[] values = table.addAll(kernel.values());
      List<TensorMap> tensors =
          kernel.tensors().stream()
              .map(tensor -> new TensorMap(tensor.operand(), table.addAll(tensor.numbers())))
              .toList();
      return (stream, sizes, at, memory) -> {
        long[] addresses = operands.addresses(sizes, at);
        long[][] maps = new long[tensors.size()][];
        for (int i = 0; i < maps.length; i++) {
          maps[i] = tensors.get(i).encode(sizes, addresses, memory);
        }
        Kernel.Extent extent =
            new Kernel.Extent(
                (int) sizes[blocks[0]], (int) sizes[blocks[1]], (int) sizes[blocks[2]]);
        long[] argument =
            KernelArgument.of(pick(sizes, values), addresses, prefetching ? upcoming : null, maps);
        function
            .call(
                KernelArgument.shape(extent, kernel.threads(), kernel.sharedBytes()),
                List.of(argument))
            .enqueue(stream, early, memory);
      };
    }
  }

  private static long[] pick(long[] sizes, int[] positions) {
    long[] picked = new long[positions.length];
    for (int i = 0; i < picked.length; i++) {
      picked[i] = sizes[positions[i]];
    }
    return picked;
  }

  /** Remembers its last encoding, which for a weight serves all calls. */
  final class TensorMap {
    @SuppressWarnings("ArrayRecordComponent") // It is never compared or handed out.
    private record Encoded(long address, long[] axes, long[] words) {}

    private final int operand;
    private final int[] positions;
    private volatile Encoded last = new Encoded(0, new long[0], new long[0]);

    private TensorMap(int operand, int[] positions) {
      this.operand = operand;
      this.positions = positions;
    }

    private long[] encode(long[] sizes, long[] addresses, StructMemory memory) {
      long address = addresses[operand];
      long[] axes = pick(sizes, positions);
      Encoded known = last;
      if (known.address != address || !Arrays.equals(known.axes, axes)) {
        known = new Encoded(address, axes, TensorMaps.encode(Gpu.get(), address, axes, memory));
        last = known;
      }
      return known.words;
    }
  }

  /** For each operand, the positions of its buffer and of its offset in bytes. */
  final class Operands {
    private final int[] buffers;
    private final int[] offsets;

    private Operands(int[] buffers, int[] offsets) {
      this.buffers = buffers;
      this.offsets = offsets;
    }

    private long[] addresses(long[] sizes, long[] at) {
      long[] addresses = new long[buffers.length];
      for (int i = 0; i < addresses.length; i++) {
        addresses[i] = at[buffers[i]] + sizes[offsets[i]];
      }
      return addresses;
    }
  }
}
