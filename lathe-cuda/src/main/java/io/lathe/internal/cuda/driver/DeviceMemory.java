package io.lathe.internal.cuda.driver;

import java.lang.foreign.MemorySegment;

/** One allocation on the GPU. */
public final class DeviceMemory implements AutoCloseable {
  private final Gpu gpu;
  private long address;
  private volatile long bytes;

  /** Returns memory of no size yet. */
  public DeviceMemory(Gpu gpu) {
    this.gpu = gpu;
  }

  public static DeviceMemory allocate(Gpu gpu, long bytes) {
    DeviceMemory memory = new DeviceMemory(gpu);
    memory.reserve(bytes);
    return memory;
  }

  /** Grows to at least this size, which loses the contents and may change the address. */
  public void reserve(long needed) {
    if (needed > bytes) {
      close();
      address = gpu.create("cuMemAlloc_v2", needed);
      bytes = needed;
    }
  }

  /** Does what {@link #reserve} does, but by half of the present size at least if that fits. */
  public void grow(long needed) {
    try {
      reserve(Math.max(needed, bytes + bytes / 2));
    } catch (CudaException e) {
      if (!e.isOutOfMemory()) {
        throw e;
      }
      reserve(needed);
    }
  }

  public long address() {
    return address;
  }

  public long bytes() {
    return bytes;
  }

  /** Copies from the host, and returns when every stream can see the data. */
  public void write(long offset, MemorySegment from) {
    write(gpu, address + offset, from);
  }

  /** Does the same at any address on the GPU. */
  public static void write(Gpu gpu, long address, MemorySegment from) {
    if (from.byteSize() > 0) {
      gpu.call("cuMemcpyHtoD_v2", address, from, from.byteSize());
      // From pageable memory the copy may still be under way, on the default stream.
      gpu.call("cuStreamSynchronize", 0);
    }
  }

  /** Copies to the host. The caller has waited for whatever writes this memory. */
  public void read(long offset, MemorySegment to) {
    read(gpu, address + offset, to);
  }

  /** Does the same at any address on the GPU. */
  public static void read(Gpu gpu, long address, MemorySegment to) {
    if (to.byteSize() > 0) {
      gpu.call("cuMemcpyDtoH_v2", to, address, to.byteSize());
    }
  }

  /** Frees the memory. The caller has waited for whatever uses it. */
  @Override
  public void close() {
    if (bytes > 0) {
      gpu.release("cuMemFree_v2", address);
      address = 0;
      bytes = 0;
    }
  }
}
