package io.lathe.internal.cuda.library;

import io.lathe.internal.cuda.driver.CudaLibraries;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.driver.LibraryErrors;
import io.lathe.internal.cuda.driver.NativeLibrary;
import io.lathe.internal.cuda.driver.Nvrtc;
import io.lathe.internal.cuda.driver.Once;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongFunction;

/** The cuDNN library. A handle serves one thread at a time, so the process keeps a pool of them. */
public final class Cudnn {
  private static final Once<Cudnn> INSTANCE = new Once<>(Cudnn::new);

  private final Gpu gpu = Gpu.get();
  private final NativeLibrary library;
  private final ReentrantLock turn = new ReentrantLock();
  private final Deque<Long> idle = new ConcurrentLinkedDeque<>();

  private Cudnn() {
    // Every plan needs these too, and of all that is missing the first is named.
    CublasLt.get();
    Nvrtc.get();
    this.library = CudaLibraries.of(gpu).cudnn().require();
  }

  /**
   * Returns the library.
   *
   * @throws io.lathe.error.UnavailableException naming what is missing and the remedy
   */
  public static Cudnn get() {
    return INSTANCE.get();
  }

  public String version() {
    return CudaLibraries.dotted(library.call("cudnnGetVersion"));
  }

  void execute(long plan, long variantPack, long stream) {
    withHandle(
        handle -> {
          call("cudnnSetStream", handle, stream);
          call("cudnnBackendExecute", handle, plan, variantPack);
          return handle;
        });
  }

  /**
   * Lends a handle to one thread of the process at a time. Heuristics and precompiled plans take
   * milliseconds, and load parts of the library as they go, which is safest done by one thread.
   */
  <T> T withHandle(LongFunction<T> use) {
    turn.lock();
    try {
      return withHandleInParallel(use);
    } finally {
      turn.unlock();
    }
  }

  /** Lends a handle without making others wait, for compiling. */
  <T> T withHandleInParallel(LongFunction<T> use) {
    Long pooled = idle.pollFirst();
    gpu.activate();
    long handle =
        pooled != null ? pooled : library.result("cudnnCreate", s -> check("cudnnCreate", s));
    try {
      return use.apply(handle);
    } finally {
      // The stream that it was given may soon be destroyed.
      // A handle that cannot let go of it, after a spoilt capture, would fail every later call.
      if (library.status("cudnnSetStream", handle, 0) == 0) {
        idle.addFirst(handle);
      } else {
        library.call("cudnnDestroy", handle);
      }
    }
  }

  void call(String function, Object... arguments) {
    gpu.activate();
    check(function, library.status(function, arguments));
  }

  private void check(String function, int status) {
    LibraryErrors.CUDNN.check(library, function, status);
  }
}
