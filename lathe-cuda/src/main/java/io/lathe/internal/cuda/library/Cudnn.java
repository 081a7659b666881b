package io.lathe.internal.cuda.library;

import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.driver.Discovery;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.driver.NativeLibrary;
import io.lathe.internal.cuda.driver.Nvrtc;
import io.lathe.internal.cuda.driver.Once;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Deque;
import java.util.List;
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
    // cuDNN opens these two by bare name, which finds them anywhere once they are loaded.
    CublasLt.get();
    Nvrtc.get();
    this.library =
        Discovery.system()
            .load(
                "cuDNN 9",
                List.of("libcudnn.so.9"),
                "Run: pip install nvidia-cudnn-cu" + gpu.cudaVersions().getFirst());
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
    long version = library.call("cudnnGetVersion");
    return version / 10000 + "." + version / 100 % 100 + "." + version % 100;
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
    if (status != 0) {
      try (Arena arena = Arena.ofConfined()) {
        MemorySegment detail = arena.allocate(512);
        library.call("cudnnGetLastErrorString", detail, detail.byteSize());
        String name = library.text("cudnnGetErrorString", status);
        throw new CudaException(
            (function + " failed: " + name + " " + detail.getString(0)).strip());
      }
    }
  }
}
