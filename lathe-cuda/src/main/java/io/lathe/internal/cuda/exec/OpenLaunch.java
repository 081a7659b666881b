package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.CudaFunction;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.cuda.library.LibraryCall;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.kernel.template.OpenKernel;
import io.lathe.internal.kernel.template.TemplateLaunch;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToIntFunction;

/**
 * A launch with open sizes, reduced to positions in two tables of a call: the values of its sizes,
 * and the addresses of its buffers. It is queued anew in each call, so this path is kept short.
 */
interface OpenLaunch {
  void enqueue(long stream, long[] sizes, long[] buffers);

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
      return (stream, sizes, at) ->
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
      List<int[]> numbers = kernel.tensors().stream().map(t -> table.addAll(t.numbers())).toList();
      return (stream, sizes, at) -> {
        List<Kernel.Boxes> tensors = new ArrayList<>(numbers.size());
        for (int i = 0; i < numbers.size(); i++) {
          tensors.add(
              Kernel.Boxes.of(kernel.tensors().get(i).operand(), pick(sizes, numbers.get(i))));
        }
        Kernel.Extent extent =
            new Kernel.Extent(
                (int) sizes[blocks[0]], (int) sizes[blocks[1]], (int) sizes[blocks[2]]);
        long[] argument =
            KernelArgument.of(
                pick(sizes, values),
                operands.addresses(sizes, at),
                prefetching ? upcoming : null,
                tensors);
        KernelArgument.call(
                function, new Kernel.Grid(extent, kernel.threads(), kernel.sharedBytes()), argument)
            .enqueue(stream, early);
      };
    }

    private static long[] pick(long[] sizes, int[] positions) {
      long[] picked = new long[positions.length];
      for (int i = 0; i < picked.length; i++) {
        picked[i] = sizes[positions[i]];
      }
      return picked;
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
