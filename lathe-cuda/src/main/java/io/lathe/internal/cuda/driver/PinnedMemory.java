package io.lathe.internal.cuda.driver;

import java.lang.foreign.MemorySegment;

/** Page-locked host memory, which the GPU copies at full speed and without the CPU. */
public final class PinnedMemory implements AutoCloseable {
  private final Gpu gpu;
  private MemorySegment memory = MemorySegment.NULL;

  public PinnedMemory(Gpu gpu) {
    this.gpu = gpu;
  }

  /** Returns at least this many bytes. Growing frees what earlier calls returned. */
  public MemorySegment reserve(long bytes) {
    if (bytes > memory.byteSize()) {
      // Pinning is slow, so calls of slowly rising sizes must not each do it.
      long size = Math.max(bytes, memory.byteSize() + memory.byteSize() / 2);
      close();
      memory = NativeLibrary.view(gpu.create("cuMemHostAlloc", size, 0), size);
    }
    return memory;
  }

  @Override
  public void close() {
    if (memory.byteSize() > 0) {
      gpu.release("cuMemFreeHost", memory.address());
      memory = MemorySegment.NULL;
    }
  }
}
