package io.lathe.internal.cuda.driver;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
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
      enqueue(stream, early, new StructMemory());
    }

    public void enqueue(long stream, boolean early, StructMemory memory) {
      // A CUlaunchConfig: the shape, the stream, the attributes and their count. Then a
      // CUlaunchAttribute: an id, and a union of 64 bytes. Then the parameters' addresses, and
      // they.
      int attribute = 7;
      int addresses = attribute + 9;
      int end = addresses + parameters.size();
      for (long[] parameter : parameters) {
        end += parameter.length;
      }
      long base = memory.reserve(end);
      long[] words = new long[end];
      for (int i = 0; i < shape.length; i++) {
        StructMemory.putInt(words, 0, i, shape[i]);
      }
      words[4] = stream;
      words[5] = base + 8L * attribute;
      words[6] = early ? 1 : 0;
      words[attribute] = PROGRAMMATIC_STREAM_SERIALIZATION;
      words[attribute + 1] = 1;
      for (int i = 0, at = addresses + parameters.size(); i < parameters.size(); i++) {
        long[] parameter = parameters.get(i);
        words[addresses + i] = base + 8L * at;
        System.arraycopy(parameter, 0, words, at, parameter.length);
        at += parameter.length;
      }
      gpu.call("cuLaunchKernelEx", memory.write(words), function, base + 8L * addresses, 0);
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
