package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.driver.CudaFunction;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.driver.StructMemory;
import io.lathe.internal.cuda.driver.TensorMaps;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.cuda.library.LibraryCall;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Merged;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.kernel.template.TemplateLaunch;
import io.lathe.internal.kernel.template.Variant;
import java.util.List;
import java.util.Optional;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** A variant that is compiled and loaded, and lacks only addresses. */
public record Implementation(String id, List<Launch> launches, Modules modules)
    implements AutoCloseable {

  /**
   * Prepares a variant.
   *
   * @throws CudaException if a library declines it
   */
  public static Implementation of(Variant variant, Modules modules) {
    return of(variant.id(), variant.launches().get(), modules);
  }

  static Implementation of(String id, List<Launch> launches, Modules modules) {
    Implementation built = new Implementation(id, launches, modules);
    try {
      for (Launch launch : built.launches) {
        if (launch instanceof TemplateLaunch kernel) {
          modules.load(kernel);
        }
      }
      return built;
    } catch (RuntimeException e) {
      built.close();
      throw e;
    }
  }

  /** Prepares the variant with this id, or the preferred one if there is none to be had. */
  public static Implementation chosen(
      Operation operation, @Nullable String id, Catalog catalog, Modules modules) {
    return Optional.ofNullable(id)
        .flatMap(wanted -> catalog.find(operation, wanted))
        .map(variant -> of(variant, modules))
        .orElseGet(() -> preferred(operation, catalog, modules));
  }

  /**
   * Prepares the most preferred variant that can be built. An error is never hidden behind the
   * convolution of last resort, which is only for what all others have declined.
   */
  public static Implementation preferred(Operation operation, Catalog catalog, Modules modules) {
    CudaException failure =
        new CudaException("nothing implements " + operation, CudaException.Kind.DECLINED);
    for (Variant variant : catalog.byPreference(operation)) {
      if (!failure.isDeclined() && Families.DIRECT_CONV.owns(variant.id())) {
        break;
      }
      try {
        return of(variant, modules);
      } catch (CudaException e) {
        failure = failure.isDeclined() ? e : failure;
      }
    }
    throw failure;
  }

  /** Prepares the parts of a merged operation, to run one after the other. */
  public static Implementation apart(Merged merged, Catalog catalog, Modules modules) {
    List<Launch> launches =
        merged.parts().stream()
            .flatMap(part -> preferred(part, catalog, modules).launches.stream())
            .toList();
    return new Implementation("apart", launches, modules);
  }

  /** Queues all launches; with {@code early}, our kernels overlap the end of the previous one. */
  public void enqueue(
      long stream, ToLongFunction<Buffer> addresses, boolean early, Prefetches prefetches) {
    launches.forEach(launch -> enqueue(launch, stream, addresses, early, prefetches));
  }

  void enqueue(
      Launch launch,
      long stream,
      ToLongFunction<Buffer> addresses,
      boolean early,
      Prefetches prefetches) {
    if (launch instanceof Kernel kernel) {
      call(kernel, addresses, prefetches).enqueue(stream, early && Families.awaitsPrevious(kernel));
    } else {
      ((LibraryCall) launch).enqueue(stream, resolve(launch, addresses));
    }
  }

  CudaFunction.Call call(Kernel kernel, ToLongFunction<Buffer> addresses, Prefetches prefetches) {
    long[] operands = resolve(kernel, addresses);
    StructMemory memory = new StructMemory();
    long[] argument =
        KernelArgument.of(
            kernel.values().stream().mapToLong(Long::longValue).toArray(),
            operands,
            kernel.template().prefetches() ? prefetches.of(kernel) : null,
            kernel.tensors().stream()
                .map(t -> TensorMaps.encode(Gpu.get(), operands[t.operand()], t.numbers(), memory))
                .toArray(long[][]::new));
    Kernel.Grid grid = kernel.grid();
    return modules
        .load(kernel)
        .call(
            KernelArgument.shape(grid.blocks(), grid.threads(), grid.sharedBytes()),
            List.of(argument));
  }

  private static long[] resolve(Launch launch, ToLongFunction<Buffer> addresses) {
    return launch.operands().stream()
        .mapToLong(view -> addresses.applyAsLong(view.buffer()) + view.byteOffset())
        .toArray();
  }

  @Override
  public void close() {
    for (Launch launch : launches) {
      if (launch instanceof LibraryCall call) {
        call.close();
      }
    }
  }
}
