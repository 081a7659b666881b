package io.lathe.internal.cuda.driver;

/** A mark in a stream. */
public final class CudaEvent implements AutoCloseable {
  private static final int DISABLE_TIMING = 2;

  private final Gpu gpu;
  private final long handle;

  private CudaEvent(Gpu gpu, int flags) {
    this.gpu = gpu;
    this.handle = gpu.create("cuEventCreate", flags);
  }

  public static CudaEvent forTiming(Gpu gpu) {
    return new CudaEvent(gpu, 0);
  }

  public static CudaEvent forOrdering(Gpu gpu) {
    return new CudaEvent(gpu, DISABLE_TIMING);
  }

  public void record(long stream) {
    gpu.call("cuEventRecord", handle, stream);
  }

  /** Holds back what is queued on a stream from now on, until the mark has been passed. */
  public void holdBack(long stream) {
    gpu.call("cuStreamWaitEvent", stream, handle, 0);
  }

  public void synchronize() {
    gpu.call("cuEventSynchronize", handle);
  }

  /** Waits for this mark, and returns the time from an earlier one. */
  public double millisSince(CudaEvent start) {
    synchronize();
    return Float.intBitsToFloat((int) gpu.create("cuEventElapsedTime", start.handle, handle));
  }

  @Override
  public void close() {
    gpu.release("cuEventDestroy_v2", handle);
  }
}
