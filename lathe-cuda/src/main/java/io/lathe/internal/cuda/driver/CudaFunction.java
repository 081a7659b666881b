package io.lathe.internal.cuda.driver;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** A compiled kernel, loaded on the GPU. */
public final class CudaFunction implements AutoCloseable {
  private static final int MAX_DYNAMIC_SHARED_BYTES = 8;
  private static final int PROGRAMMATIC_STREAM_SERIALIZATION = 6;

  private final Gpu gpu;
  private final long module;
  private final long function;

  public CudaFunction(Gpu gpu, byte[] cubin, String name, int sharedBytes) {
    this.gpu = gpu;
    try (Arena arena = Arena.ofConfined()) {
      this.module = gpu.create("cuModuleLoadData", arena.allocateFrom(JAVA_BYTE, cubin));
      try {
        this.function = gpu.create("cuModuleGetFunction", module, arena.allocateFrom(name));
        if (sharedBytes > 0) {
          gpu.call("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED_BYTES, sharedBytes);
        }
      } catch (CudaException e) {
        gpu.release("cuModuleUnload", module);
        throw e;
      }
    }
  }

  /**
   * Returns a call of this kernel.
   *
   * @param shape the blocks and the threads along x, y and z, then the dynamic shared bytes
   * @param parameters each parameter's bytes, as 64-bit words
   */
  public Call call(int[] shape, List<long[]> parameters) {
    return new Call(shape.clone(), parameters);
  }

  /** A kernel with its launch shape and arguments. */
  public final class Call {
    private final int[] shape;
    private final List<long[]> parameters;

    private Call(int[] shape, List<long[]> parameters) {
      this.shape = shape;
      this.parameters = parameters;
    }

    /** Queues the call; with {@code early} it may start before the previous kernel has ended. */
    public void enqueue(long stream, boolean early) {
      try (Arena arena = Arena.ofConfined()) {
        // CUlaunchAttribute: an id, and at 8 a union of 64 bytes.
        MemorySegment attribute = arena.allocate(72, 8);
        attribute.set(JAVA_INT, 0, PROGRAMMATIC_STREAM_SERIALIZATION);
        attribute.set(JAVA_INT, 8, 1);
        // CUlaunchConfig: the shape, the stream, the attributes and their count.
        MemorySegment config = arena.allocate(56, 8);
        config.copyFrom(MemorySegment.ofArray(shape));
        config.set(JAVA_LONG, 32, stream);
        config.set(JAVA_LONG, 40, attribute.address());
        config.set(JAVA_INT, 48, early ? 1 : 0);
        gpu.call("cuLaunchKernelEx", config, function, pointers(arena), 0);
      }
    }

    /** Returns a CUDA_KERNEL_NODE_PARAMS_v2: the function, the shape and the arguments. */
    MemorySegment nodeParameters(Arena arena) {
      MemorySegment node = arena.allocate(72, 8);
      node.set(JAVA_LONG, 0, function);
      node.asSlice(8).copyFrom(MemorySegment.ofArray(shape));
      node.set(JAVA_LONG, 40, pointers(arena).address());
      return node;
    }

    private MemorySegment pointers(Arena arena) {
      return arena.allocateFrom(
          JAVA_LONG,
          parameters.stream().mapToLong(p -> arena.allocateFrom(JAVA_LONG, p).address()).toArray());
    }
  }

  @Override
  public void close() {
    gpu.release("cuModuleUnload", module);
  }
}
